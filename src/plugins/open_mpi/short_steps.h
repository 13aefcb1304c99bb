// Steps of a few vectors, for pairs that Open MPI does at once in vector code but gets wrong. A
// call to Sheaf would take twice as long as the step, and Open MPI's plain loop is slower too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace sheaf::open_mpi {

constexpr size_t kVectorBytes = 16;
constexpr size_t kShortBytes = 8 * kVectorBytes;

struct WrappingSum {
  template <class Vector>
  static bool combine(Vector in, Vector* inout) {
    *inout += in;
    return true;
  }
};

// It refuses a NaN or a pair of zeros, where a comparison does not decide the result.
template <bool kIsMinimum>
struct Extreme {
  template <class Vector>
  static bool combine(Vector in, Vector* inout) {
    const auto below = in < *inout;
    const auto above = in > *inout;
    const auto decided = below | above | ((in == *inout) & (in != 0));
    // Chosen as bits, since an instruction for the minimum may flush a subnormal.
    using Bits = decltype(in < in);
    const Bits takes = kIsMinimum ? below : above;
    *inout = reinterpret_cast<Vector>((reinterpret_cast<Bits>(in) & takes) |
                                      (reinterpret_cast<Bits>(*inout) & ~takes));
    uint64_t words[2] = {UINT64_MAX, UINT64_MAX};
    std::memcpy(words, &decided, sizeof decided);
    return (words[0] & words[1]) == UINT64_MAX;
  }
};

template <class Step, class T, size_t kBytes>
bool combine_span(const char* in, char* inout, size_t from, size_t to) {
  typedef T Vector __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using)
  for (size_t at = from; at < to; at += kBytes) {
    Vector a;
    Vector b;
    std::memcpy(&a, in + at, kBytes);
    std::memcpy(&b, inout + at, kBytes);
    if (!Step::combine(a, &b)) return false;
    std::memcpy(inout + at, &b, kBytes);
  }
  return true;
}

// The buffers need no alignment. False if the step refused an element, and those before it are
// done.
template <class Step, class T>
bool short_step(const void* in, void* inout, size_t bytes) {
  const auto* from = static_cast<const char*>(in);
  auto* to = static_cast<char*>(inout);
  const size_t whole = bytes - bytes % kVectorBytes;
  return combine_span<Step, T, kVectorBytes>(from, to, 0, whole) &&
         combine_span<Step, T, sizeof(T)>(from, to, whole, bytes);
}

}  // namespace sheaf::open_mpi
