// The rules that the ranges of every task must keep.
//
// They are inlined, and leave the words to whoever calls them, so that the usual call passes in a
// few instructions.
#pragma once

#include <utility>

#include "core/task.h"

namespace sheaf::api {

enum class Rule : uint8_t { kNotNull, kAligned, kStrideAligned, kFits, kApart };

// `range` breaks `rule`. For kApart, it is the one buffer that `written` overlaps, at `index` in
// its operand.
struct Violation {
  Rule rule;
  Range range;
  size_t index;
  Range written;
};

// Operands of one type, of which a destination may be exactly a source.
struct AlikeOperands {
  size_t alignment_of(const Range&) const { return alignment; }
  static bool may_coincide(const Range&, const Range&) { return true; }

  size_t alignment;
};

// Operands says how each range must be aligned, and which may start where a written one does.
template <class Operands>
struct RulesFor {
  Operands operands;

  // `task` is what `all_of_ranges` takes, and each of its written ranges is one buffer. Returns
  // false once it has called `report` with a Violation.
  template <class Report, class... AnyTask>
  SHEAF_ALWAYS_INLINE bool hold(Report report, const AnyTask&... task) const {
    bool is_first = true;
    const auto check_against = [&](const Range& written) __attribute__((always_inline)) {
      if (!written.is_written()) return true;
      const bool checks_addresses = std::exchange(is_first, false);
      return all_of_ranges(
          task..., [&](const Range& range) __attribute__((always_inline)) {
            return (!checks_addresses || is_addressable(range, report)) &&
                   is_apart(range, written, report);
          });
    };
    const auto check_address = [&](const Range& range) { return is_addressable(range, report); };
    // One walk does both checks. Only a task that writes nothing needs one for its addresses alone.
    return all_of_ranges(task..., check_against) &&
           (!is_first || all_of_ranges(task..., check_address));
  }

  // The same, for where the rules nearly always hold. A walk that has nothing to report is much the
  // faster, so only a failure takes a second one.
  template <class Report, class AnyTask>
  SHEAF_ALWAYS_INLINE void check(Report report, const AnyTask& task) const {
    if (__builtin_expect(!hold([](const Violation&) {}, task), 0)) explain(report, task);
  }

 private:
  template <class Report, class AnyTask>
  [[gnu::cold, gnu::noinline]] void explain(Report report, const AnyTask& task) const {
    hold(report, task);
  }

  template <class Report>
  SHEAF_ALWAYS_INLINE bool is_addressable(const Range& range, Report report) const {
    const auto is_aligned = [&](uintptr_t bits) {
      return (bits & (operands.alignment_of(range) - 1)) == 0;
    };
    size_t reach = 0;
    const bool has_span = !__builtin_mul_overflow(range.count - 1, range.stride, &reach) &&
                          (reach | range.bytes | range.span()) <= PTRDIFF_MAX;
    // A start of 0 wraps round, and so fails this comparison too.
    const bool fits = has_span && range.start - 1 < UINTPTR_MAX - range.span();
    if (__builtin_expect(fits && is_aligned(range.start | range.stride), 1)) return true;
    const Rule broken = range.start == 0            ? Rule::kNotNull
                        : !is_aligned(range.start)  ? Rule::kAligned
                        : !is_aligned(range.stride) ? Rule::kStrideAligned
                                                    : Rule::kFits;
    report(Violation{broken, range, 0, range});
    return false;
  }

  template <class Report>
  SHEAF_ALWAYS_INLINE bool is_apart(const Range& range, const Range& written, Report report) const {
    if (range.operand == written.operand || __builtin_expect(!spans_overlap(range, written), 1))
      return true;
    for (size_t j = 0; j < range.count; ++j) {
      const Range buffer = range.buffer(j);
      const bool is_in_place =
          buffer.start == written.start && operands.may_coincide(buffer, written);
      if (is_in_place || !spans_overlap(buffer, written)) continue;
      report(Violation{Rule::kApart, buffer, j, written});
      return false;
    }
    return true;
  }
};
using RangeRules = RulesFor<AlikeOperands>;

}  // namespace sheaf::api
