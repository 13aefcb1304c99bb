// A result's bits must not depend on the count. So Open MPI's plain loop, which is the faster for a
// few elements, gets those only where it gives just what Sheaf would.
#include "handlers.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "short_steps.h"

namespace sheaf::open_mpi {
namespace {

// Up to this many elements, a call to Sheaf costs more than it saves.
constexpr int kFew = 8;
constexpr int kFewBytes = 32;

OwnModule& own(Module* module) { return *static_cast<OwnModule*>(module); }

// Sheaf always rounds to nearest and keeps subnormals, while Open MPI does as the thread has
// chosen.
bool has_default_float_mode() {
#if defined(__x86_64__)
  return (__builtin_ia32_stmxcsr() & ~0x3FU) == 0x1F80;
#elif defined(__aarch64__)
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode == 0;
#else
  return false;
#endif
}

template <sheaf_dtype_t kType>
[[gnu::always_inline]] inline void on_stock(const void* in, void* inout, int* count,
                                            Datatype** type, Module* module) {
  tally.add_passed();
  own(module).stock[kType](in, inout, count, type, module);
}

// What Sheaf refuses, such as a buffer that is not aligned, it has not written.
template <sheaf_dtype_t kType>
[[gnu::noinline]] void on_sheaf(const void* in, void* inout, int* count, Datatype** type,
                                Module* module) {
  const size_t n = *count;
  if (sheaf_reduce_strided(nullptr, inout, inout, in, 1, 0, n, kType, own(module).sheaf_op, 1) !=
      SHEAF_OK) {
    return on_stock<kType>(in, inout, count, type, module);
  }
  if (tally.is_kept()) tally.add_own(n * sheaf_dtype_size(kType));
}

template <sheaf_dtype_t kType>
void integers(const void* in, void* inout, int* count, Datatype** type, Module* module) {
  constexpr int kMax = kType == SHEAF_INT8 || kType == SHEAF_UINT8 ? kFewBytes : kFew;
  if (*count <= kMax) return on_stock<kType>(in, inout, count, type, module);
  on_sheaf<kType>(in, inout, count, type, module);
}

// Where a minimum or maximum is refused, Sheaf can start over: taking one twice changes nothing.
template <sheaf_dtype_t kType, class T, class Step>
void short_or_on_sheaf(const void* in, void* inout, int* count, Datatype** type, Module* module) {
  const size_t bytes = *count * sizeof(T);
  if (bytes <= kShortBytes && short_step<Step, T>(in, inout, bytes)) return tally.add_own(bytes);
  on_sheaf<kType>(in, inout, count, type, module);
}

void unsigned_or_offset(const void* in, void* inout, int* count, Datatype** type, Module* module) {
  (*type == own(module).offset ? integers<SHEAF_INT64> : integers<SHEAF_UINT64>)(in, inout, count,
                                                                                 type, module);
}

// Sums and products. The plain loop for float16 is slow at any count.
template <sheaf_dtype_t kType, Handler kOnSheaf = on_sheaf<kType>>
void rounding(const void* in, void* inout, int* count, Datatype** type, Module* module) {
  const bool suits = (kType == SHEAF_FLOAT16 || *count > kFew) && has_default_float_mode();
  if (!suits) return on_stock<kType>(in, inout, count, type, module);
  kOnSheaf(in, inout, count, type, module);
}

template <sheaf_dtype_t kType, class T>
Handler for_floats(sheaf_op_t op) {
  if (op == SHEAF_MIN) return short_or_on_sheaf<kType, T, Extreme<true>>;
  return op == SHEAF_MAX ? short_or_on_sheaf<kType, T, Extreme<false>> : rounding<kType>;
}

// In blocks of a fixed length, which a compiler turns into vector code.
bool has_nan(const float* parts, int count) {
  constexpr int kBlock = 64;
  int32_t found = 0;
  int i = 0;
  for (; i + kBlock <= count; i += kBlock) {
#pragma GCC unroll 8
    for (int j = 0; j < kBlock / 2; ++j)
      found |= -int32_t{__builtin_isunordered(parts[i + j], parts[i + j + kBlock / 2])};
  }
  for (; i < count; ++i) found |= __builtin_isnan(parts[i]);
  return found != 0;
}

// Where the textbook formula gives NaNs, C's product may be an infinity. So each tile's product
// goes to the stack first, and Open MPI's loop takes a tile in which a NaN shows.
void complex_product(const void* in, void* inout, int* count, Datatype** type, Module* module) {
  constexpr sheaf_dtype_t kType = SHEAF_COMPLEX64;
  constexpr int kTile = 4096 / (2 * sizeof(float));
  alignas(64) float product[2 * kTile];
  bool has_run = false;
  for (int left = *count, n = 0; left > 0; left -= n) {
    n = std::min(left, kTile);
    const size_t bytes = 2 * n * sizeof(float);
    if (sheaf_reduce_strided(nullptr, product, inout, in, 1, 0, n, kType, SHEAF_PROD, 1) ==
            SHEAF_OK &&
        !has_nan(product, 2 * n)) {
      std::memcpy(inout, product, bytes);
      has_run = true;
    } else {
      own(module).stock[kType](in, inout, &n, type, module);
    }
    in = static_cast<const char*>(in) + bytes;
    inout = static_cast<char*>(inout) + bytes;
  }
  has_run ? tally.add_own(size_t{2} * *count * sizeof(float)) : tally.add_passed();
}

template <size_t... kIntegers>
Handler for_integers(sheaf_dtype_t dtype, std::index_sequence<kIntegers...>) {
  constexpr Handler kHandlers[] = {integers<static_cast<sheaf_dtype_t>(kIntegers)>...};
  return kHandlers[dtype];
}

// Open MPI's own handlers, plain and vector, make no use of their module.
template <size_t kSlot>
void counted(const void* in, void* inout, int* count, Datatype** type, Module* module) {
  tally.add_passed();
  own(module).left[kSlot](in, inout, count, type, module);
}

template <size_t... kSlots>
Handler counted_in(size_t slot, std::index_sequence<kSlots...>) {
  constexpr Handler kHandlers[] = {counted<kSlots>...};
  return kHandlers[slot];
}

}  // namespace

plugins::Tally tally{kRoute, "Open MPI"};

Handler counting_handler(size_t slot) {
  return counted_in(slot, std::make_index_sequence<kMaxSlots>{});
}

Handler handler_for(sheaf_dtype_t dtype, sheaf_op_t op) {
  const bool orders = op == SHEAF_MIN || op == SHEAF_MAX;
  // A sum that wraps has the same bits with a sign or without.
  if (op == SHEAF_SUM && (dtype == SHEAF_INT8 || dtype == SHEAF_UINT8))
    return short_or_on_sheaf<SHEAF_UINT8, uint8_t, WrappingSum>;
  if (op == SHEAF_SUM && (dtype == SHEAF_INT16 || dtype == SHEAF_UINT16))
    return short_or_on_sheaf<SHEAF_UINT16, uint16_t, WrappingSum>;
  switch (dtype) {
    case SHEAF_UINT64:
      return orders ? unsigned_or_offset : integers<SHEAF_UINT64>;
    case SHEAF_FLOAT16:
      return orders ? on_sheaf<SHEAF_FLOAT16> : rounding<SHEAF_FLOAT16>;
    case SHEAF_FLOAT32:
      return for_floats<SHEAF_FLOAT32, float>(op);
    case SHEAF_FLOAT64:
      return for_floats<SHEAF_FLOAT64, double>(op);
    case SHEAF_COMPLEX64:
      return op == SHEAF_PROD ? rounding<SHEAF_COMPLEX64, complex_product>
                              : rounding<SHEAF_COMPLEX64>;
    case SHEAF_COMPLEX128:
      // With the search for NaNs, this product would be slower than Open MPI's.
      return op == SHEAF_PROD ? nullptr : rounding<SHEAF_COMPLEX128>;
    default:
      return for_integers(dtype, std::make_index_sequence<SHEAF_UINT64>{});
  }
}

}  // namespace sheaf::open_mpi
