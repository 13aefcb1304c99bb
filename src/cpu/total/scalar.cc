#include <sheaf/kernel/scalar.h>

#include <algorithm>

#include "cpu/total/kernels.h"

namespace sheaf::cpu {
namespace {

using namespace kernel;

template <class T>
double read(const uint8_t* first, size_t i) {
  T element;
  std::memcpy(&element, first + i * sizeof element, sizeof element);
  return scalar::ConversionOf<Reduction<T, Sum>>::widen(element);
}

template <class T>
double value(const TermRun& run, size_t i) {
  return read<T>(run.x, i);
}

template <class T>
double product(const TermRun& run, size_t i) {
  return scalar::multiply(read<T>(run.x, i), read<T>(run.y, i));
}

template <auto kTerm>
Exponents bin(const TermRun& run, Bins (&bins)[2]) {
  uint32_t max = 0;
  for (size_t i = 0; i < run.count; ++i) {
    const uint64_t bits = scalar::as_bits(kTerm(run, i));
    const uint32_t exponent = total::exponent_of(bits);
    const uint64_t place = (bits >> 52) - exponent + total::position_of(exponent);
    const uint64_t digits = bits - (place << 52);
    uint64_t* halves = bins[i % 2].halves[place / 32];
    halves[0] += digits << place % 32 & Bins::kLowMask;
    halves[1] += digits >> (Bins::kLowBits - place % 32);
    max = std::max(max, exponent);
  }
  return {0, max};
}

template <class... Ts>
constexpr TotalKernels make_kernels(List<Ts...>) {
  return {{{{{}, bin<value<Ts>>, value<Ts>}, {{}, bin<product<Ts>>, product<Ts>}}...}};
}

}  // namespace

const TotalKernels& scalar_total_kernels() {
  static constexpr TotalKernels kKernels = make_kernels(total::Elements{});
  return kKernels;
}

}  // namespace sheaf::cpu
