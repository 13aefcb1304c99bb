// A checked task of any kind, as the one record that queues, merged launches and rings all carry.
//
// A record is a Task, then the fields of its kind, then its list of pointers. While a call is
// posting it, the list is still the caller's. Each kind has all of these, with no default:
//
// - `all_of_ranges` lists the memory that it touches, for validation, conflicts, coherence and
// counters.
// - `attached_bytes` and `attach` copy whatever else of the caller's a stored task needs.
// - `holds` says what must be kept alive until it has run.
#pragma once

#include <sheaf/kernel/task.h>

#include "core/formats.h"
#include "core/range.h"

#define SHEAF_ALWAYS_INLINE [[gnu::always_inline]] inline

namespace sheaf {

using kernel::Fold;
using kernel::Listed;
using kernel::Strided;

struct Task {
  enum class Kind : uint8_t { kReduce, kSum, kTotal, kCoding };

  Kind kind;
  uint16_t bytes_before_list;
  uint32_t list_size;
  const void* const* list;
};

struct Plan;

// A task's `reduction` from this on is a user's operator.
constexpr uint32_t kFirstCustomReduction = 256;

struct Held {
  const Plan* plan = nullptr;
  uint32_t custom_operator = 0;  // its reduction
};

// ---- Reductions and copies ----

struct ReduceTask : Task {
  ReduceTask() = default;
  ReduceTask(const Fold& checked, const Strided& sources)
      : Task{Kind::kReduce, sizeof(ReduceTask), 0, nullptr}, fold(checked), strided(sources) {}
  // One or two sources are strided too, and then there is no list to keep.
  ReduceTask(const Fold& checked, const Listed& sources)
      : ReduceTask(checked,
                   Strided{source(sources, 0), source(sources, checked.n_sources - 1), 0}) {
    if (fold.n_sources <= 2) return;
    list_size = fold.n_sources;
    list = sources.pointers;
  }

  static size_t attached_bytes() { return 0; }
  void attach(void*) {}
  Held holds() const {
    return {nullptr, fold.reduction >= kFirstCustomReduction ? fold.reduction : 0};
  }

  Fold fold;
  Strided strided;  // unless there is a list
};

// Turns the layout back into a tag.
template <class Action>
auto with_sources(const ReduceTask& task, Action action) {
  return task.list_size != 0 ? action(Listed{task.list}) : action(task.strided);
}

// A reduction's sources, for the kernels that take either layout.
class EitherLayout {
 public:
  explicit EitherLayout(const ReduceTask& task)
      : task_(task), pair_{task.strided.first, task.strided.rest} {}

  kernel::ListedThenStrided get() const {
    if (task_.list_size != 0) return {task_.list, task_.list_size - 1, 0};
    return {pair_, 1, task_.strided.stride};
  }

 private:
  const ReduceTask& task_;
  const void* pair_[2];
};

// Like std::all_of: these call `predicate` on each range until it gives false. The destination is
// first.
template <class Predicate>
SHEAF_ALWAYS_INLINE bool all_of_ranges(const Fold& fold, const Listed& sources,
                                       Predicate predicate) {
  if (!predicate(Range{Role::kDestination, 0, address(fold.dst), fold.bytes})) return false;
  for (uint32_t j = 0; j < fold.n_sources; ++j) {
    if (!predicate(Range{Role::kSource, j + 1, address(sources.pointers[j]), fold.bytes}))
      return false;
  }
  return true;
}

template <class Predicate>
SHEAF_ALWAYS_INLINE bool all_of_ranges(const Fold& fold, const Strided& sources,
                                       Predicate predicate) {
  const size_t rest = fold.n_sources - 1;
  return predicate(Range{Role::kDestination, 0, address(fold.dst), fold.bytes}) &&
         predicate(Range{Role::kSource, 1, address(sources.first), fold.bytes}) &&
         (rest == 0 || predicate(Range{Role::kSource, 2, address(sources.rest), fold.bytes, rest,
                                       rest > 1 ? sources.stride : 0}));
}

template <class Predicate>
bool all_of_ranges(const ReduceTask& task, Predicate predicate) {
  return with_sources(task,
                      [&](const auto& all) { return all_of_ranges(task.fold, all, predicate); });
}

// ---- The fused sum ----

// What holds for all of a sum's buffers. They are numbered: the sources, then any addend, then the
// destinations. Strided operands are already taken apart into these.
struct FusedSum {
  static constexpr size_t kMaxBuffers = SHEAF_MAX_SUM_BUFFERS;

  size_t count;
  int32_t* non_finite;    // or nullptr
  uint32_t min_overflow;  // the bits of the least magnitude that sets `non_finite`
  uint32_t divisor;       // 1 for none
  uint32_t n_sources;
  uint32_t n_inputs;  // the sources and the addend
  uint32_t n_buffers;
  bool is_tree;
  bool is_weighted;
  bool floors_scales;
};

// Its list has two pointers for each buffer: the data, and the scales or nullptr.
struct SumTask : Task {
  explicit SumTask(const void* const* pointers) : Task{Kind::kSum, sizeof(SumTask), 0, pointers} {}

  const FormatFacts& format(size_t j) const { return kFormatFacts[formats[j]]; }
  uint8_t* data(size_t j) const { return static_cast<uint8_t*>(const_cast<void*>(list[2 * j])); }
  uint8_t* scales(size_t j) const {
    return static_cast<uint8_t*>(const_cast<void*>(list[2 * j + 1]));
  }

  static size_t attached_bytes() { return 0; }
  void attach(void*) {}
  static Held holds() { return {}; }

  FusedSum sum{};
  uint8_t formats[FusedSum::kMaxBuffers];
  float weights[FusedSum::kMaxBuffers];  // of the sources, if they are weighted
};

// A range's `operand` is its place in the list. The flag comes last.
template <class Predicate>
SHEAF_ALWAYS_INLINE bool all_of_ranges(const SumTask& task, Predicate predicate) {
  const FusedSum& sum = task.sum;
  for (uint32_t j = 0; j < sum.n_buffers; ++j) {
    const Role role = j < sum.n_inputs ? Role::kSource : Role::kDestination;
    const FormatFacts& format = task.format(j);
    if (!predicate(Range{role, 2 * j, address(task.data(j)), format.data_bytes(sum.count)}))
      return false;
    if (format.has_scales &&
        !predicate(Range{role, 2 * j + 1, address(task.scales(j)), format.scale_bytes(sum.count)}))
      return false;
  }
  return sum.non_finite == nullptr || predicate(Range{Role::kVerdicts, task.list_size,
                                                      address(sum.non_finite), sizeof(int32_t)});
}

// ---- Exact totals ----

// It counts real numbers, so a complex element is two, which go to one total each.
struct TotalTask : Task {
  TotalTask() : Task{Kind::kTotal, sizeof(TotalTask), 0, nullptr} {}

  size_t terms() const { return rows * count; }
  size_t row_bytes() const { return count * element_bytes; }

  static size_t attached_bytes() { return 0; }
  void attach(void*) {}
  static Held holds() { return {}; }

  sheaf_total_t* totals = nullptr;
  const uint8_t* x = nullptr;
  const uint8_t* y = nullptr;  // unless there are no products
  size_t rows = 1;
  size_t stride = 0;
  size_t count = 0;     // in each row
  uint8_t element = 0;  // a position in total::Elements
  uint8_t element_bytes = 0;
  uint8_t parts = 1;
};

template <class Predicate>
SHEAF_ALWAYS_INLINE bool all_of_ranges(const TotalTask& task, Predicate predicate) {
  const auto source = [&](uint32_t operand, const uint8_t* first) {
    return Range{Role::kSource, operand, address(first), task.row_bytes(), task.rows, task.stride};
  };
  return predicate(Range{Role::kDestination, 0, address(task.totals),
                         task.parts * sizeof(sheaf_total_t)}) &&
         predicate(source(1, task.x)) && (task.y == nullptr || predicate(source(2, task.y)));
}

// ---- Coding. Every call of it is a small matrix over GF(2^8) times a list of buffers. ----

// What a coding task does with the products.
enum class Effect : uint8_t {
  kStore,
  kAdd,     // XORs them into the outputs
  kVerify,  // compares them with the outputs
  kLocate,  // and names the shard that explains a difference
};

// Its list is the inputs and then the outputs, of the first stripe.
struct CodingTask : Task {
  CodingTask(const void* const* shards, size_t inputs, size_t outputs)
      : Task{Kind::kCoding, sizeof(CodingTask), static_cast<uint32_t>(inputs + outputs), shards},
        matrix{nullptr, outputs, inputs, inputs, 1} {}

  bool writes() const { return effect <= Effect::kAdd; }
  size_t n_inputs() const { return matrix.columns; }
  size_t n_outputs() const { return matrix.rows; }
  uint8_t coefficient(size_t row, size_t j) const {
    return matrix.first[row * matrix.row_stride + j * matrix.column_stride];
  }
  const uint8_t* input(size_t j) const { return static_cast<const uint8_t*>(list[j]); }
  void* const* outputs() const { return const_cast<void* const*>(list + n_inputs()); }
  uint8_t* output(size_t row) const { return static_cast<uint8_t*>(outputs()[row]); }

  size_t attached_bytes() const { return plan == nullptr ? n_inputs() * n_outputs() : 0; }
  void attach(void* storage) {
    if (plan != nullptr) return;
    auto* const first = static_cast<uint8_t*>(storage);
    for (size_t row = 0; row < n_outputs(); ++row) {
      for (size_t j = 0; j < n_inputs(); ++j) first[row * n_inputs() + j] = coefficient(row, j);
    }
    matrix = {first, n_outputs(), n_inputs(), n_inputs(), 1};
  }
  Held holds() const { return {plan, 0}; }

  sheaf_coefficients_t matrix;
  const Plan* plan = nullptr;  // which owns the matrix, unless that is the caller's
  Effect effect = Effect::kStore;
  size_t bytes = 0;  // of each shard; 0 only for a task that has verdicts to write
  size_t stripes = 1;
  size_t stripe_stride = 0;
  sheaf_verdict_t* verdicts = nullptr;  // one for each stripe, unless the task writes
};

// The shards in the order of the list, and then the verdicts.
template <class Predicate>
SHEAF_ALWAYS_INLINE bool all_of_ranges(const CodingTask& task, Predicate predicate) {
  for (uint32_t i = 0; i < task.list_size && task.bytes != 0; ++i) {
    const Role role = i >= task.n_inputs() && task.writes() ? Role::kDestination : Role::kSource;
    if (!predicate(
            Range{role, i, address(task.list[i]), task.bytes, task.stripes, task.stripe_stride}))
      return false;
  }
  return task.writes() || predicate(Range{Role::kVerdicts, task.list_size, address(task.verdicts),
                                          task.stripes * sizeof(sheaf_verdict_t)});
}

// ---- Any kind ----

// Turns the kind back into a type. No overload that an action calls may take a plain Task, so that
// the compiler names each place that lacks a kind.
template <class Action>
auto with_kind(const Task& task, Action action) {
  switch (task.kind) {
    case Task::Kind::kReduce:
      return action(static_cast<const ReduceTask&>(task));
    case Task::Kind::kSum:
      return action(static_cast<const SumTask&>(task));
    case Task::Kind::kTotal:
      return action(static_cast<const TotalTask&>(task));
    case Task::Kind::kCoding:
      break;
  }
  return action(static_cast<const CodingTask&>(task));
}

template <class Any, class Predicate, class = std::enable_if_t<std::is_same_v<Any, Task>>>
bool all_of_ranges(const Any& task, Predicate predicate) {
  return with_kind(task, [&](const auto& own) { return all_of_ranges(own, predicate); });
}

// The tasks of a batch all hold the same.
inline Held held_by(const Task& task) {
  return with_kind(task, [](const auto& own) { return own.holds(); });
}

// The bytes of a task's sources, and of its destinations.
struct Volume {
  template <class AnyTask>
  [[gnu::flatten]] SHEAF_ALWAYS_INLINE explicit Volume(const AnyTask& task) {
    all_of_ranges(task, [this](const Range& range) {
      if (range.role == Role::kSource) read += range.total_bytes();
      if (range.role == Role::kDestination) written += range.total_bytes();
      return true;
    });
  }

  size_t read = 0;
  size_t written = 0;
};

}  // namespace sheaf
