#include "api/describe.h"

#include <cstdio>

namespace sheaf::api {
namespace {

// What the caller calls a buffer.
struct Name {
  Name(const Listed&, const Violation& violation) {
    const uint32_t operand = violation.range.operand;
    if (operand != 0) std::snprintf(text, sizeof text, "srcs[%u]", operand - 1);
  }
  Name(const Strided&, const Violation& violation) {
    const uint32_t operand = violation.range.operand;
    if (operand != 0) std::snprintf(text, sizeof text, "src%u", operand);
    if (violation.index != 0)
      std::snprintf(text, sizeof text, "src2 + %zu * stride", violation.index);
  }

  char text[48] = "dst";
};

[[gnu::cold]] Status refuse(const Violation& violation, const char* name,
                            const catalog::Type& type) {
  const Range& range = violation.range;
  switch (violation.rule) {
    case Rule::kNotNull:
      return fail(SHEAF_ERR_INVALID_ARG, "%s is NULL, and count is not 0", name);
    case Rule::kAligned:
      return fail(SHEAF_ERR_INVALID_ARG, "%s is %#zx; %s must be aligned to %u bytes", name,
                  range.start, type.name, type.alignment);
    case Rule::kStrideAligned:
      return fail(SHEAF_ERR_INVALID_ARG,
                  "stride is %zu; it must keep every source aligned for dtype", range.stride);
    case Rule::kFits:
      if (range.stride != 0) {
        return fail(SHEAF_ERR_INVALID_ARG,
                    "stride is %zu, which overflows an address with n_src2 %zu", range.stride,
                    range.count);
      }
      return fail(SHEAF_ERR_INVALID_ARG,
                  "%s is %#zx, and count makes it %zu bytes long, which overflows an address", name,
                  range.start, range.bytes);
    default:
      return fail(SHEAF_ERR_INVALID_ARG,
                  "dst (%#zx) partly overlaps %s (%#zx), each of %zu bytes; they must be the same "
                  "buffer or apart",
                  violation.written.start, name, range.start, range.bytes);
  }
}

Status check_readable(const Listed& sources) { return require_array(sources.pointers, "srcs"); }
Status check_readable(const Strided&) { return SHEAF_OK; }

}  // namespace

Status Operation::choose(Executor* executor, unsigned dtype, unsigned op, double alpha) {
  op_ = op;
  alpha_ = alpha;
  if (!is_custom(dtype, op)) {
    if (catalog::find_kernel(dtype, op) == catalog::kNoKernel) return refuse_pair(dtype, op);
    dtype_ = dtype;
    type_ = catalog::kTypes[dtype];
    return SHEAF_OK;
  }
  SHEAF_TRY(check_operator(executor, dtype, op, alpha, &pin_));
  const custom::Operator& own = pin_.get();
  type_ = {own.name, own.element_size, own.element_alignment, false, {}};
  return SHEAF_OK;
}

template <class Sources>
Status Operation::describe(void* dst, const Sources& sources, size_t n_sources, size_t count,
                           Fold* fold) const {
  SHEAF_TRY(plan(n_sources, fold));
  fold->dst = static_cast<uint8_t*>(dst);
  if (count == 0) return SHEAF_OK;

  if (__builtin_mul_overflow(count, type_.size, &fold->bytes) || fold->bytes > PTRDIFF_MAX) {
    return fail(SHEAF_ERR_INVALID_ARG, "count is %zu; its size in bytes overflows above %zu for %s",
                count, static_cast<size_t>(PTRDIFF_MAX) / type_.size, type_.name);
  }
  SHEAF_TRY(check_readable(sources));
  Status status = SHEAF_OK;
  const auto report = [&](const Violation& violation) {
    status = refuse(violation, Name(sources, violation).text, type_);
  };
  RangeRules{type_.alignment}.hold(report, *fold, sources);
  return status;
}
template Status Operation::describe(void*, const Listed&, size_t, size_t, Fold*) const;
template Status Operation::describe(void*, const Strided&, size_t, size_t, Fold*) const;

Status check_source_count(const Listed&, size_t n_sources) {
  if (is_source_count(n_sources)) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "n_srcs is %zu; it must be from 1 to %d", n_sources,
              SHEAF_MAX_SOURCES);
}

Status check_source_count(const Strided&, size_t n_sources) {
  if (is_source_count(n_sources)) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "n_src2 is %zu; it must be from 0 to %d", n_sources - 1,
              SHEAF_MAX_SOURCES - 1);
}

Status refuse_copy(const Violation& violation) {
  const Range& range = violation.range;
  if (violation.rule == Rule::kNotNull) return require(nullptr, range.is_written() ? "dst" : "src");
  if (violation.rule == Rule::kFits)
    return fail(SHEAF_ERR_INVALID_ARG, "bytes is %zu, which overflows an address", range.bytes);
  return fail(SHEAF_ERR_INVALID_ARG, "dst (%#zx) partly overlaps src (%#zx), each of %zu bytes",
              violation.written.start, range.start, range.bytes);
}

}  // namespace sheaf::api
