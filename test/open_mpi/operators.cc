// An ordinary MPI program, for one rank. It holds MPI_Reduce_local of every predefined type and
// operator against scalar arithmetic, and prints each pair that is wrong, and then a count.
#include <mpi.h>

#include <mpi-ext.h>

#include <cfenv>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

namespace {

int pairs = 0;
int wrong = 0;

uint64_t random_bits() {
  static std::mt19937_64 random(1);
  return random();
}

template <class T>
struct Located {
  T value;
  int index;
};

// ---- Values, and when two are the same ----

template <class T>
T any(T /*type*/, std::enable_if_t<std::is_integral_v<T>>* = nullptr) {
  return random_bits() % 4 == 0 ? 0 : static_cast<T>(std::is_same_v<T, bool> ? 1 : random_bits());
}
template <class T>
T any(T /*type*/, std::enable_if_t<std::is_floating_point_v<T>>* = nullptr) {
  using Limits = std::numeric_limits<T>;
  const T special[] = {
      0, Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min(), Limits::max(), 1};
  const T magnitude =
      random_bits() % 8 == 0 ? special[random_bits() % 6] : static_cast<T>(random_bits()) / 3e18F;
  return random_bits() % 2 == 0 ? magnitude : -magnitude;
}
template <class T>
std::complex<T> any(std::complex<T> /*type*/) {
  return {any(T{}), any(T{})};
}
template <class T>
Located<T> any(Located<T> /*type*/) {
  return {static_cast<T>(random_bits() % 4), static_cast<int>(random_bits() % 4)};
}

template <class T>
bool same(T a, T b) {
  return (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
}
template <class T>
bool same(std::complex<T> a, std::complex<T> b) {
  return same(a.real(), b.real()) && same(a.imag(), b.imag());
}
template <class T>
bool same(Located<T> a, Located<T> b) {
  return a.value == b.value && a.index == b.index;
}

// Every count up to a few vectors and two large ones, with the buffers `skew` bytes out of line.
template <class T, class Make, class Oracle>
void check(MPI_Datatype type, MPI_Op op, const char* op_name, Make make, Oracle oracle,
           size_t skew = 0) {
  if (type == MPI_DATATYPE_NULL) return;
  bool is_right = true;
  for (int count = 1; count < 6000; count = count < 70 ? count + 1 : count * 9 + 1) {
    std::vector<char> in(count * sizeof(T) + skew), inout = in;
    const auto at = [&](std::vector<char>& buffer, int i) { return &buffer[skew + i * sizeof(T)]; };
    std::vector<Located<T>> wanted;
    for (int i = 0; i < count; ++i) {
      const T a = make(), b = make();
      std::memcpy(at(inout, i), &a, sizeof a);
      std::memcpy(at(in, i), &b, sizeof b);
      wanted.push_back({static_cast<T>(oracle(a, b)), i});
    }
    MPI_Reduce_local(at(in, 0), at(inout, 0), count, type, op);
    for (const auto& [value, i] : wanted) {
      T got;
      std::memcpy(&got, at(inout, i), sizeof got);
      is_right = is_right && same(got, value);
    }
  }
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Type_get_name(type, name, &length);
  if (!is_right)
    std::printf("%s of %s is wrong%s\n", op_name, name, skew != 0 ? " out of line" : "");
  ++pairs;
  wrong += is_right ? 0 : 1;
}

#define CHECK(op, result) check<T>(type, op, #op, make, [](T a, T b) { return result; })

template <class T>
T make() {
  return any(T{});
}

template <class T>
void check_bits(MPI_Datatype type) {
  const auto make = ::make<T>;
  CHECK(MPI_BAND, a & b);
  CHECK(MPI_BOR, a | b);
  CHECK(MPI_BXOR, a ^ b);
}

template <class T>
void check_logic(MPI_Datatype type, T (*make)() = ::make<T>) {
  CHECK(MPI_LAND, a && b);
  CHECK(MPI_LOR, a || b);
  CHECK(MPI_LXOR, !a != !b);
}

// Fortran's integers, and MPI's addresses and counts, take no logical operator.
template <class T>
void check_numbers(MPI_Datatype type) {
  const auto make = ::make<T>;
  const auto sum = [](T a, T b) { return static_cast<uint64_t>(a) + static_cast<uint64_t>(b); };
  check<T>(type, MPI_SUM, "MPI_SUM", make, sum);
  check<T>(type, MPI_SUM, "MPI_SUM", make, sum, 1);
  CHECK(MPI_PROD, static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  CHECK(MPI_MIN, std::min(a, b));
  CHECK(MPI_MAX, std::max(a, b));
  check<T>(
      type, MPI_MAX, "MPI_MAX", make, [](T a, T b) { return std::max(a, b); }, 1);
  check_bits<T>(type);
}

template <class... Ts, class... Types>
void check_integers(Types... types) {
  ((check_numbers<Ts>(types), check_logic<Ts>(types)), ...);
}

// IEEE 754's minimum: a NaN gives a NaN, and -0 is below +0.
template <class T>
T minimum(T a, T b) {
  return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class T>
void check_arithmetic(MPI_Datatype type) {
  const auto make = ::make<T>;
  CHECK(MPI_SUM, a + b);
  CHECK(MPI_PROD, a * b);
}

template <class T>
void check_real(MPI_Datatype type, T (*make)() = ::make<T>) {
  check_arithmetic<T>(type);
  CHECK(MPI_MIN, minimum(a, b));
  CHECK(MPI_MAX, -minimum(-a, -b));
}

template <class Part>
void check_located(MPI_Datatype type) {
  using T = Located<Part>;
  const auto make = ::make<T>;
  CHECK(MPI_MINLOC, a.value < b.value || (a.value == b.value && a.index < b.index) ? a : b);
  CHECK(MPI_MAXLOC, a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b);
}

#if defined(MPIX_C_FLOAT16) && defined(__FLT16_MAX__)
struct Half {
  _Float16 value;
};
bool same(Half a, Half b) { return same<float>(a.value, b.value); }
Half half(float x) { return {static_cast<_Float16>(x)}; }

void check_float16(MPI_Datatype type) {
  using T = Half;
  const auto make = [] { return half(any(0.0F) * (random_bits() % 2 == 0 ? 1 : 1e-4F)); };
  CHECK(MPI_SUM, half(float{a.value} + float{b.value}));
  CHECK(MPI_PROD, half(float{a.value} * float{b.value}));
  CHECK(MPI_MIN, half(minimum<float>(a.value, b.value)));
  CHECK(MPI_MAX, half(-minimum<float>(-a.value, -b.value)));
}
#endif

void check_c() {
  check_integers<int8_t, int16_t, int32_t, int64_t>(MPI_INT8_T, MPI_INT16_T, MPI_INT32_T,
                                                    MPI_INT64_T);
  check_integers<uint8_t, uint16_t, uint32_t, uint64_t>(MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T,
                                                        MPI_UINT64_T);
  check_integers<int8_t, int16_t, int32_t, int64_t, int64_t>(MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT,
                                                             MPI_LONG, MPI_LONG_LONG);
  check_integers<uint8_t, uint16_t, uint32_t, uint64_t, uint64_t>(
      MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
      MPI_UNSIGNED_LONG_LONG);
  for (MPI_Datatype type : {MPI_AINT, MPI_OFFSET, MPI_COUNT}) check_numbers<int64_t>(type);
  check_bits<uint8_t>(MPI_BYTE);
  for (MPI_Datatype type : {MPI_C_BOOL, MPI_CXX_BOOL}) check_logic<bool>(type);
  check_real<float>(MPI_FLOAT);
  check_real<double>(MPI_DOUBLE);
  // It stays with Open MPI, whose minima and maxima have no rule for NaNs and zeros.
  check_real<long double>(MPI_LONG_DOUBLE, [] { return 1.0L + random_bits(); });
  for (MPI_Datatype type : {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX})
    check_arithmetic<std::complex<float>>(type);
  for (MPI_Datatype type : {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX})
    check_arithmetic<std::complex<double>>(type);
  check_arithmetic<std::complex<long double>>(MPI_C_LONG_DOUBLE_COMPLEX);
  check_located<float>(MPI_FLOAT_INT);
  check_located<double>(MPI_DOUBLE_INT);
  check_located<long double>(MPI_LONG_DOUBLE_INT);
  check_located<int16_t>(MPI_SHORT_INT);
  check_located<int>(MPI_2INT);
  check_located<int64_t>(MPI_LONG_INT);
#if defined(MPIX_C_FLOAT16) && defined(__FLT16_MAX__)
  check_float16(MPIX_C_FLOAT16);
#endif
}

void check_fortran() {
  check_numbers<int8_t>(MPI_INTEGER1);
  check_numbers<int16_t>(MPI_INTEGER2);
  for (MPI_Datatype type : {MPI_INTEGER, MPI_INTEGER4}) check_numbers<int32_t>(type);
  check_numbers<int64_t>(MPI_INTEGER8);
  check_logic<int32_t>(MPI_LOGICAL, [] { return static_cast<int32_t>(random_bits() % 2); });
  for (MPI_Datatype type : {MPI_REAL, MPI_REAL4}) check_real<float>(type);
  for (MPI_Datatype type : {MPI_DOUBLE_PRECISION, MPI_REAL8}) check_real<double>(type);
  for (MPI_Datatype type : {MPI_COMPLEX, MPI_COMPLEX8}) check_arithmetic<std::complex<float>>(type);
  for (MPI_Datatype type : {MPI_DOUBLE_COMPLEX, MPI_COMPLEX16})
    check_arithmetic<std::complex<double>>(type);
  check_located<int>(MPI_2INTEGER);
}

// With no NaN anywhere, a complex product goes another way. And a program may round as it likes.
void check_ordinary_values() {
  {
    using T = std::complex<float>;
    MPI_Datatype type = MPI_C_FLOAT_COMPLEX;
    const auto make = [] { return T(1e-19F * random_bits(), 3e-19F * random_bits()); };
    CHECK(MPI_PROD, a * b);
  }
  std::fesetround(FE_UPWARD);
  check_arithmetic<double>(MPI_DOUBLE_PRECISION);
  std::fesetround(FE_TONEAREST);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  check_c();
  check_fortran();
  check_ordinary_values();
  std::printf("%d pairs are right, and %d wrong\n", pairs - wrong, wrong);
  MPI_Finalize();
}
