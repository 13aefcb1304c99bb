#include "api/shards.h"

#include <algorithm>
#include <cstdio>

#include "api/ranges.h"

namespace sheaf::api {
namespace {

struct Name {
  Name(const Shards& shards, size_t i) {
    if (i < shards.n_names) {
      std::snprintf(text, sizeof text, "%s", shards.names[i]);
    } else if (i < shards.n_inputs) {
      std::snprintf(text, sizeof text, "inputs[%zu]", i);
    } else {
      std::snprintf(text, sizeof text, "%s[%zu]", shards.array,
                    i - shards.n_names - shards.n_inputs);
    }
  }

  char text[48] = "";
};

// Every shard lies as the first does, so it is enough to hold the others against that one.
Status check_strides(const Shards& shards, size_t shard_stride) {
  const Range first{Role::kDestination,  0, address(shards.at[0]), shards.len, shards.stripes,
                    shards.stripe_stride};
  bool clash = shards.stripes > 1 && shards.stripe_stride < shards.len;
  for (size_t i = 1; i < shards.count; ++i) {
    clash =
        clash || overlap(first, Range{Role::kDestination, 0, address(shards.at[i]), shards.len});
  }
  if (!clash) return SHEAF_OK;
  return fail(
      SHEAF_ERR_INVALID_ARG,
      "with shard_stride %zu and stripe_stride %zu, shards of len %zu overlap; they must be "
      "apart",
      shard_stride, shards.stripe_stride, shards.len);
}

// A task's ranges, and then its matrix if that is the caller's.
struct TaskAndMatrix {
  static constexpr uint32_t kMatrixOperand = UINT32_MAX;
  const CodingTask& task;
};

template <class Predicate>
SHEAF_ALWAYS_INLINE bool all_of_ranges(const TaskAndMatrix& both, Predicate predicate) {
  const sheaf_coefficients_t& matrix = both.task.matrix;
  return all_of_ranges(both.task, predicate) &&
         (both.task.plan != nullptr || predicate(Range{Role::kSource, TaskAndMatrix::kMatrixOperand,
                                                       address(matrix.first), span_of(matrix)}));
}

struct CodingOperands {
  static size_t alignment_of(const Range&) { return 1; }
  bool may_coincide(const Range& range, const Range&) const {
    return allows_in_place && range.operand != TaskAndMatrix::kMatrixOperand;
  }

  bool allows_in_place;
};

Status refuse_matrix(const Violation& violation, const Shards& shards) {
  if (violation.rule != Rule::kApart)
    return fail(SHEAF_ERR_INVALID_ARG, "the strides of the matrix overflow an address");
  return fail(SHEAF_ERR_INVALID_ARG, "%s is written, and overlaps the matrix",
              Name(shards, violation.written.operand).text);
}

Status refuse_verdicts(const Violation& violation, size_t stripes) {
  const uintptr_t start = violation.written.start;
  if (violation.rule == Rule::kNotNull) return require(nullptr, "verdict");
  if (violation.rule == Rule::kApart) {
    return fail(SHEAF_ERR_INVALID_ARG, "verdict (%#zx) overlaps shard %u", start,
                violation.range.operand);
  }
  return fail(SHEAF_ERR_INVALID_ARG, "verdict is %#zx; it must be aligned, with room for %zu",
              start, stripes);
}

// The two indices are those of the violation's ranges among the shards.
Status refuse_shard(const Violation& violation, const Shards& shards, size_t i, size_t written) {
  const Name name(shards, i);
  if (violation.rule == Rule::kNotNull) {
    return fail(SHEAF_ERR_INVALID_ARG, "%s is NULL, and len is not 0", name.text);
  }
  if (violation.rule == Rule::kFits) {
    return fail(SHEAF_ERR_INVALID_ARG, "len is %zu, which overflows an address from %s (%p)",
                shards.len, name.text, shards.at[i]);
  }
  return fail(SHEAF_ERR_INVALID_ARG,
              "%s (%p) is written, and overlaps %s (%p), each of %zu bytes; they must be apart",
              Name(shards, written).text, shards.at[written], name.text, shards.at[i], shards.len);
}

}  // namespace

Status add_stripes(const sheaf_stripes_t* stripes, size_t count, bool apart, Shards* shards) {
  SHEAF_TRY(require(stripes, "stripes"));
  shards->len = stripes->len;
  shards->stripes = stripes->count;
  shards->stripe_stride = stripes->count > 1 ? stripes->stripe_stride : 0;
  if (shards->len == 0 || shards->stripes == 0) return SHEAF_OK;

  SHEAF_TRY(require(stripes->base, "stripes->base"));
  using Wide = __uint128_t;
  const Wide across = Wide{stripes->shard_stride} * (count - 1) + shards->len;
  const Wide along = Wide{shards->stripe_stride} * (shards->stripes - 1);
  if (across > PTRDIFF_MAX || along > PTRDIFF_MAX - across ||
      address(stripes->base) + across + along > UINTPTR_MAX ||
      Wide{shards->len} * shards->stripes > PTRDIFF_MAX / count) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "len %zu, shard_stride %zu, count %zu and stripe_stride %zu overflow an address",
                stripes->len, stripes->shard_stride, stripes->count, stripes->stripe_stride);
  }
  for (shards->count = 0; shards->count < count; ++shards->count) {
    shards->at[shards->count] =
        static_cast<uint8_t*>(stripes->base) + shards->count * stripes->shard_stride;
  }
  shards->has_checked_strides = apart;
  return apart ? check_strides(*shards, stripes->shard_stride) : SHEAF_OK;
}

Status check_rules(const CodingTask& task, const Shards& shards, const uint8_t* indices) {
  const Range verdicts{Role::kVerdicts, 0, address(task.verdicts), 1};
  if (verdicts.start % alignof(sheaf_verdict_t) != 0 ||
      task.stripes > PTRDIFF_MAX / sizeof(sheaf_verdict_t)) {
    return refuse_verdicts({Rule::kAligned, verdicts, 0, verdicts}, task.stripes);
  }
  Status status = SHEAF_OK;
  const auto index_of = [&](const Range& range) {
    return indices != nullptr ? indices[range.operand] : range.operand;
  };
  const auto report = [&](const Violation& violation) {
    status = violation.range.operand == TaskAndMatrix::kMatrixOperand
                 ? refuse_matrix(violation, shards)
             : violation.written.role == Role::kVerdicts
                 ? refuse_verdicts(violation, task.stripes)
                 : refuse_shard(violation, shards, index_of(violation.range),
                                index_of(violation.written));
  };
  const RulesFor<CodingOperands> rules{{shards.allows_in_place}};
  if (task.stripes == 1) {
    // Once the compiler knows this, each range takes a few comparisons.
    CodingTask one = task;
    one.stripes = 1;
    one.stripe_stride = 0;
    rules.hold(report, TaskAndMatrix{one});
  } else {
    rules.hold(report, task);
  }
  return status;
}

}  // namespace sheaf::api
