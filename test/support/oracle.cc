#include "support/oracle.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace sheaf::test::oracle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <class T>
T load(const uint8_t* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

uint64_t load_bits(const uint8_t* bytes, size_t size) {
  uint64_t bits = 0;
  while (size-- > 0) bits = bits << 8 | bytes[size];
  return bits;
}

// A narrow float is the table of its non-negative values, in the order of their codes.
class NarrowFormat {
 public:
  enum Top { kSaturatesWithoutInfinity, kSaturates, kOverflows };

  NarrowFormat(int exponent_bits, int mantissa_bits, Top top)
      : sign_(1U << (exponent_bits + mantissa_bits)), top_(top) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const unsigned one = 1U << mantissa_bits;
    // The first code that is not finite. The table gives it the value that it would have had.
    const unsigned end = top == kSaturatesWithoutInfinity ? sign_ - 1 : sign_ - one;
    for (unsigned code = 0; code <= end; ++code) {
      const int exponent = static_cast<int>(code / one);
      const unsigned significand = code % one + (exponent > 0 ? one : 0);
      values_.push_back(std::ldexp(significand, std::max(exponent, 1) - bias - mantissa_bits));
    }
  }

  double decode(unsigned code) const {
    const size_t magnitude = code & (sign_ - 1);
    const size_t end = values_.size() - 1;
    if (magnitude > end || (magnitude == end && top_ == kSaturatesWithoutInfinity)) return kNan;
    const double value = magnitude == end ? kInfinity : values_[magnitude];
    return (code & sign_) != 0 ? -value : value;
  }

  unsigned encode(double value) const {
    if (std::isnan(value)) return sign_ - 1;
    const size_t largest = values_.size() - (top_ == kOverflows ? 1 : 2);
    const double magnitude = std::min(std::fabs(value), values_[largest]);
    auto code = static_cast<unsigned>(std::lower_bound(values_.begin(), values_.end(), magnitude) -
                                      values_.begin());
    if (code > 0) {
      const double middle = (values_[code - 1] + values_[code]) / 2;
      if (magnitude < middle || (magnitude == middle && code % 2 == 1)) --code;
    }
    return code | (std::signbit(value) ? sign_ : 0);
  }

 private:
  unsigned sign_;
  Top top_;
  std::vector<double> values_;
};

const NarrowFormat& format_of(sheaf_dtype_t dtype) {
  static const NarrowFormat e4m3(4, 3, NarrowFormat::kSaturatesWithoutInfinity);
  static const NarrowFormat e5m2(5, 2, NarrowFormat::kSaturates);
  static const NarrowFormat float16(5, 10, NarrowFormat::kOverflows);
  static const NarrowFormat bfloat16(8, 7, NarrowFormat::kOverflows);
  if (dtype == SHEAF_FLOAT8_E4M3) return e4m3;
  if (dtype == SHEAF_FLOAT8_E5M2) return e5m2;
  return dtype == SHEAF_FLOAT16 ? float16 : bfloat16;
}

bool is_signed(sheaf_dtype_t dtype) {
  return dtype == SHEAF_INT8 || dtype == SHEAF_INT16 || dtype == SHEAF_INT32 ||
         dtype == SHEAF_INT64;
}

// The value that the low `size` bytes of `bits` stand for.
__int128_t interpret(uint64_t bits, size_t size, bool is_signed) {
  const __int128_t range = __int128_t{1} << (8 * size);
  const __int128_t value = bits & static_cast<uint64_t>(range - 1);
  return is_signed && value >= range / 2 ? value - range : value;
}

__int128_t apply(sheaf_op_t op, __int128_t a, __int128_t b) {
  switch (op) {
    case SHEAF_PROD:
      return static_cast<uint64_t>(static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b));
    case SHEAF_MIN:
      return std::min(a, b);
    case SHEAF_MAX:
      return std::max(a, b);
    case SHEAF_LAND:
      return a != 0 && b != 0 ? 1 : 0;
    case SHEAF_LOR:
      return a != 0 || b != 0 ? 1 : 0;
    case SHEAF_LXOR:
      return (a != 0) != (b != 0) ? 1 : 0;
    case SHEAF_BAND:
      return a & b;
    case SHEAF_BOR:
      return a | b;
    case SHEAF_BXOR:
      return a ^ b;
    default:
      return a + b;
  }
}

struct Request {
  const std::vector<const uint8_t*>& sources;
  sheaf_dtype_t dtype;
  sheaf_op_t op;
  double alpha;
};

void reduce_integer(const Request& request, size_t offset, uint8_t* dst) {
  const size_t size = size_of(request.dtype);
  const bool sign = is_signed(request.dtype);
  const auto value = [&](size_t j) {
    return interpret(load_bits(request.sources[j] + offset, size), size, sign);
  };
  const sheaf_op_t op = request.op;
  __int128_t result = value(0);
  if (op == SHEAF_LAND || op == SHEAF_LOR || op == SHEAF_LXOR) result = result != 0 ? 1 : 0;
  for (size_t j = 1; j < request.sources.size(); ++j) result = apply(op, result, value(j));

  __int128_t divisor = request.alpha == 1 ? 1 : std::llround(1 / request.alpha);
  if (op == SHEAF_AVG) divisor *= request.sources.size();
  if (divisor > 1) result = interpret(static_cast<uint64_t>(result), 8, sign) / divisor;
  write_bits(static_cast<uint64_t>(result), size, dst + offset);
}

// Through memory, so that the compiler fuses nothing.
template <class Real>
Real times(Real a, Real b) {
  const volatile Real product = a * b;
  return product;
}

template <class Real>
struct Number {
  Real re;
  Real im;
};

template <class Real>
Real extreme(sheaf_op_t op, Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<Real>::quiet_NaN();
  const bool a_is_less = a == b ? std::signbit(a) : a < b;
  return a_is_less == (op == SHEAF_MIN) ? a : b;
}

template <class Real>
void reduce_float(const Request& request, size_t offset, uint8_t* dst) {
  const sheaf_dtype_t part = part_of(request.dtype);
  const bool is_complex = part != request.dtype;
  const auto value = [&](size_t j) {
    const uint8_t* element = request.sources[j] + offset;
    return Number<Real>{static_cast<Real>(read(part, element)),
                        static_cast<Real>(is_complex ? read(part, element + sizeof(Real)) : 0)};
  };
  Number<Real> a = value(0);
  for (size_t j = 1; j < request.sources.size(); ++j) {
    const Number<Real> b = value(j);
    if (request.op == SHEAF_SUM || request.op == SHEAF_AVG) {
      a = {a.re + b.re, a.im + b.im};
    } else if (request.op != SHEAF_PROD) {
      a.re = extreme(request.op, a.re, b.re);
    } else if (is_complex) {
      a = {times(a.re, b.re) - times(a.im, b.im), times(a.re, b.im) + times(a.im, b.re)};
    } else {
      a.re = times(a.re, b.re);
    }
  }
  const auto n = static_cast<Real>(request.op == SHEAF_AVG ? request.sources.size() : 1);
  const auto alpha = static_cast<Real>(request.alpha);
  const Real result = times(a.re / n, alpha);
  write(part, result, dst + offset);
  const bool is_extreme = request.op == SHEAF_MIN || request.op == SHEAF_MAX;
  if (part == SHEAF_FLOAT8_E5M2 && is_extreme && std::isinf(result))
    dst[offset] = result > 0 ? 0x7C : 0xFC;
  if (is_complex) write(part, times(a.im / n, alpha), dst + offset + sizeof(Real));
}

}  // namespace

std::vector<sheaf_dtype_t> all_types() {
  return {SHEAF_INT8,        SHEAF_INT16,       SHEAF_INT32,     SHEAF_INT64,
          SHEAF_UINT8,       SHEAF_UINT16,      SHEAF_UINT32,    SHEAF_UINT64,
          SHEAF_FLOAT8_E4M3, SHEAF_FLOAT8_E5M2, SHEAF_FLOAT16,   SHEAF_BFLOAT16,
          SHEAF_FLOAT32,     SHEAF_FLOAT64,     SHEAF_COMPLEX64, SHEAF_COMPLEX128};
}

std::vector<sheaf_op_t> operators_for(sheaf_dtype_t dtype) {
  if (part_of(dtype) != dtype) return {SHEAF_SUM, SHEAF_PROD, SHEAF_AVG};
  if (!is_integer(dtype)) return {SHEAF_SUM, SHEAF_PROD, SHEAF_MIN, SHEAF_MAX, SHEAF_AVG};
  return {SHEAF_SUM, SHEAF_PROD, SHEAF_MIN,  SHEAF_MAX, SHEAF_AVG, SHEAF_LAND,
          SHEAF_LOR, SHEAF_LXOR, SHEAF_BAND, SHEAF_BOR, SHEAF_BXOR};
}

bool is_integer(sheaf_dtype_t dtype) { return dtype <= SHEAF_UINT64; }

size_t size_of(sheaf_dtype_t dtype) {
  constexpr size_t kSizes[] = {1, 2, 4, 8, 1, 2, 4, 8, 1, 1, 2, 2, 4, 8, 8, 16};
  return kSizes[dtype];
}

sheaf_dtype_t part_of(sheaf_dtype_t dtype) {
  if (dtype == SHEAF_COMPLEX64) return SHEAF_FLOAT32;
  return dtype == SHEAF_COMPLEX128 ? SHEAF_FLOAT64 : dtype;
}

double read(sheaf_dtype_t dtype, const uint8_t* element) {
  if (dtype == SHEAF_FLOAT32) return load<float>(element);
  if (dtype == SHEAF_FLOAT64) return load<double>(element);
  const uint64_t bits = load_bits(element, size_of(dtype));
  if (!is_integer(dtype)) return format_of(dtype).decode(static_cast<unsigned>(bits));
  return static_cast<double>(interpret(bits, size_of(dtype), is_signed(dtype)));
}

void write_bits(uint64_t bits, size_t size, uint8_t* element) {
  for (size_t i = 0; i < size; ++i) element[i] = static_cast<uint8_t>(bits >> 8 * i);
}

void write(sheaf_dtype_t dtype, double value, uint8_t* element) {
  if (dtype == SHEAF_FLOAT64) {
    std::memcpy(element, &value, sizeof value);
  } else if (dtype == SHEAF_FLOAT32) {
    const auto single = static_cast<float>(value);
    std::memcpy(element, &single, sizeof single);
  } else {
    const int64_t bits =
        is_integer(dtype) ? static_cast<int64_t>(value) : format_of(dtype).encode(value);
    write_bits(bits, size_of(dtype), element);
  }
}

void reduce(uint8_t* dst, const std::vector<const uint8_t*>& sources, size_t count,
            sheaf_dtype_t dtype, sheaf_op_t op, double alpha) {
  const Request request{sources, dtype, op, alpha};
  for (size_t offset = 0; offset < count * size_of(dtype); offset += size_of(dtype)) {
    if (is_integer(dtype)) {
      reduce_integer(request, offset, dst);
    } else if (part_of(dtype) == SHEAF_FLOAT64) {
      reduce_float<double>(request, offset, dst);
    } else {
      reduce_float<float>(request, offset, dst);
    }
  }
}

}  // namespace sheaf::test::oracle
