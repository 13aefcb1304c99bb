// A kernel that calls one large body from eight places, inlined or through call_noinline.
#pragma once

#include <sheaf/kernel/call_noinline.h>

namespace sheaf::test {

struct BigBody {
  SHEAF_INLINE uint32_t operator()(uint32_t a, uint32_t b) const {
    SHEAF_UNROLL
    for (uint32_t round = 0; round < 96; ++round) {
      a = (a ^ a >> 7) * 0x9E3779B1U + b;
      b ^= a << (round % 13 + 1);
    }
    return a + b;
  }
};

struct Inlined {
  static SHEAF_INLINE uint32_t call(uint32_t a, uint32_t b) { return BigBody{}(a, b); }
};
struct NotInlined {
  static SHEAF_INLINE uint32_t call(uint32_t a, uint32_t b) {
    return call_noinline(BigBody{}, a, b);
  }
};

template <class Way>
SHEAF_KERNEL(64)
void big_kernel(uint32_t* words) {
  uint32_t* own = words + 9 * kernel::vendor::thread_index();
  uint32_t result = own[8];
  SHEAF_UNROLL
  for (int place = 0; place < 8; ++place) result = Way::call(result, own[place]);
  own[8] = result;
}

}  // namespace sheaf::test
