// Terms go in runs that fit the first-level cache. A run is sliced by the window that suited the
// one before, while its exponents are found. Only if that window proves wrong is the run read
// again.
#include "cpu/total/add.h"

#include <sheaf/kernel/scalar.h>

#include <cmath>
#include <utility>

#include "core/fork.h"

namespace sheaf::cpu {
namespace {

using total::Window;

// With fewer terms than this, the ends of a row would cost more than copying it together with
// others.
constexpr size_t kMinRow = 64;
constexpr size_t kGatheredBytes = 1024;
static_assert(2 * std::max(kMinRow, TermRun::kMinCount) * sizeof(double) <= kGatheredBytes);
constexpr size_t kPrefetchBytes = 4096;
// No bin overflows within so many terms, and nor does a limb.
constexpr size_t kTermsPerCarry = Bins::kMaxTerms;

// Most words of most totals are zeros, and a short call gains by skipping those.
void carry(sheaf_total_t* total) {
  constexpr uint32_t kGroup = 4;
  static_assert(total::kWords % kGroup == 0);
  int64_t below = 0;
  for (uint32_t first = 0; first < total::kWords; first += kGroup) {
    int64_t* words = total->words + first;
    if ((below | words[0] | words[1] | words[2] | words[3]) == 0) continue;
    for (uint32_t i = 0; i < kGroup; ++i)
      below = std::exchange(words[i], total::carried(first + i, words[i], below));
  }
}

void merge(const sheaf_total_t& from, sheaf_total_t* total) {
  const std::lock_guard<std::mutex> lock(mutex_for(total));
  for (uint32_t i = 0; i < total::kWords; ++i)
    total->words[i] = total::wrapping_sum(total->words[i], from.words[i]);
  carry(total);
}

// The length of the next run, which leaves either nothing or enough for another.
size_t next_run(size_t left) {
  return left <= Window::kMaxTerms ? left
                                   : std::min<size_t>(Window::kMaxTerms, left - TermRun::kMinCount);
}

// The positions that a run's terms may have bits in.
struct Span {
  Span(Exponents exponents, uint32_t precision)
      : bottom(total::position_of(exponents.min) + 53 - precision),
        top(Window::top_of(exponents.max)) {}

  uint32_t slices(uint32_t spare_bits = 0) const {
    return (top - bottom + spare_bits) / Window::kSliceBits + 1;
  }

  uint32_t bottom;
  uint32_t top;
};

const TotalKernels::OfTerms& kernels_for(const TotalKernels& kernels, const TotalTask& task) {
  return kernels.of[task.element][task.y != nullptr ? 1 : 0];
}

class Accumulator {
 public:
  Accumulator(const TotalKernels& kernels, const TotalTask& task, sheaf_total_t* totals)
      : kernels_(kernels_for(kernels, task)),
        task_(task),
        totals_(totals),
        precision_(total::precision_of(task.element, task.y != nullptr ? 2 : 1)) {}

  // Of one row.
  void add(size_t offset, size_t count) {
    if (count < kMinRow) return gather(offset, count);
    for (size_t length = 0; count != 0; offset += length * task_.element_bytes, count -= length) {
      length = next_run(count);
      // To prefetch beyond the operand could cost a walk of the page tables for each line.
      const size_t ahead = std::min(kPrefetchBytes, span_ - offset - length * task_.element_bytes);
      add_run({task_.x + offset, task_.y != nullptr ? task_.y + offset : nullptr, length, ahead});
    }
  }

  void finish() {
    add_gathered();
    for (size_t parity = 0; parity < 2 && has_bins_; ++parity) bins_[parity].read(adder(parity));
    has_bins_ = false;
    for (size_t part = 0; part < task_.parts; ++part) carry(totals_ + part);
  }

 private:
  struct Adder {
    void operator()(uint32_t word, int64_t amount) const {
      words[word] = total::wrapping_sum(words[word], amount);
    }
    int64_t* words;
  };
  // For the even terms, or the odd.
  Adder adder(size_t parity) const { return {totals_[task_.parts == 2 ? parity : 0].words}; }

  void gather(size_t offset, size_t count) {
    const size_t bytes = count * task_.element_bytes;
    if (gathered_bytes_ + bytes > kGatheredBytes / (task_.y != nullptr ? 2 : 1)) add_gathered();
    std::memcpy(gathered_ + gathered_bytes_, task_.x + offset, bytes);
    if (task_.y != nullptr) std::memcpy(gathered_y() + gathered_bytes_, task_.y + offset, bytes);
    gathered_bytes_ += bytes;
  }

  uint8_t* gathered_y() { return gathered_ + kGatheredBytes / 2; }

  void add_gathered() {
    if (gathered_bytes_ == 0) return;
    const size_t bytes = std::max(gathered_bytes_, TermRun::kMinCount * task_.element_bytes);
    std::fill(gathered_ + gathered_bytes_, gathered_ + bytes, 0);
    if (task_.y != nullptr) std::fill(gathered_y() + gathered_bytes_, gathered_y() + bytes, 0);
    add_run({gathered_, gathered_y(), bytes / task_.element_bytes, 0});
    gathered_bytes_ = 0;
  }

  void add_run(const TermRun& run) {
    if (expects_bins_) return add_to_bins(run);
    TotalKernels::Sums sums;
    const Exponents exponents = kernels_.slice[slices_](run, window_, sums);
    if (exponents.min > exponents.max) return;
    const Span span(exponents, precision_);
    if (slices_ == 0 || span.bottom < window_.bottom || span.top > window_.top(slices_)) {
      place_window(span);
      if (slices_ == 0) return add_to_bins(run);
      kernels_.slice[slices_](run, window_, sums);
    }
    add_sums(sums);
    // Dropping a slice too readily would make many runs be read twice.
    if (span.slices(Window::kSliceBits / 3) < slices_) place_window(span);
  }

  // The least terms vary far more from run to run than the greatest, and so get most of the room.
  void place_window(const Span& span) {
    expects_bins_ = span.slices() > TotalKernels::kMaxSlices || span.top > Window::kMaxTop;
    slices_ = expects_bins_ ? 0 : span.slices();
    if (expects_bins_) return;
    const uint32_t room = Window{span.bottom}.top(slices_) - span.top;
    window_ = Window::reaching(span.top + (room + 3) / 4, slices_);
  }

  void add_sums(const TotalKernels::Sums& sums) {
    for (uint32_t j = 0; j < slices_; ++j) {
      const bool is_complex = task_.parts == 2;
      total::add_at(window_.position(j), sums[j][0] + (is_complex ? 0 : sums[j][1]), adder(0));
      if (is_complex) total::add_at(window_.position(j), sums[j][1], adder(1));
    }
  }

  void add_to_bins(const TermRun& run) {
    if (!std::exchange(has_bins_, true)) std::memset(bins_, 0, sizeof bins_);
    const Exponents exponents = kernels_.bin(run, bins_);
    if (exponents.max == total::kNonFiniteExponent) add_non_finite(run);
    if (kernels_.slice[0] != nullptr && exponents.min <= exponents.max)
      place_window({exponents, precision_});
  }

  void add_non_finite(const TermRun& run) {
    const auto term_of = kernels_for(scalar_total_kernels(), task_).term;
    for (size_t i = 0; i < run.count; ++i) {
      const double term = term_of(run, i);
      if (!std::isfinite(term)) total::add_term(kernel::scalar::as_bits(term), adder(i % 2));
    }
  }

  const TotalKernels::OfTerms& kernels_;
  const TotalTask& task_;
  sheaf_total_t* const totals_;
  const uint32_t precision_;
  const size_t span_ = (task_.rows - 1) * task_.stride + task_.row_bytes();

  Window window_{0};
  uint32_t slices_ = 0;
  bool expects_bins_ = kernels_.slice[0] == nullptr;
  bool has_bins_ = false;  // they are cleared at their first use, since most totals need none
  size_t gathered_bytes_ = 0;
  alignas(64) uint8_t gathered_[kGatheredBytes];  // with products, half of it is for y
  Bins bins_[2];
};

}  // namespace

void add_terms(const TotalKernels& kernels, const TotalTask& task, size_t start, size_t end,
               sheaf_total_t* totals) {
  Accumulator accumulator(kernels, task, totals);
  size_t row = start == 0 ? 0 : start / task.count;
  size_t column = start - row * task.count;
  while (start != end) {
    for (const size_t stop = std::min(end, start + kTermsPerCarry); start != stop;) {
      const size_t count = std::min(task.count - column, stop - start);
      accumulator.add(row * task.stride + column * task.element_bytes, count);
      start += count;
      column += count;
      if (column == task.count) ++row, column = 0;
    }
    accumulator.finish();
  }
}

void add_terms_shared(const TotalKernels& kernels, const TotalTask& task, size_t start,
                      size_t end) {
  sheaf_total_t own[2] = {};
  add_terms(kernels, task, start, end, own);
  for (size_t part = 0; part < task.parts; ++part) merge(own[part], task.totals + part);
}

}  // namespace sheaf::cpu
