// An ordinary MPI program, which knows nothing of Sheaf. It runs the checks that its arguments
// name, and prints "NAME is right" or "NAME is wrong".
#include <mpi.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <cmath>
#include <complex>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace {

int rank = 0;
int ranks = 0;
bool is_right = true;
// Small and large ones take different algorithms.
constexpr int kCountsPerRank[] = {5, 3001};

template <class T>
struct Case {
  const char* name;
  MPI_Datatype type;
  MPI_Op op;
  std::function<T(int rank, int i)> input;
  std::function<T(T, T)> combine;
};

template <class T>
bool same(T a, T b) {
  return a == b || (a != a && b != b);  // NOLINT(misc-redundant-expression)
}

template <class T>
void compare(const Case<T>& test, const char* call, const std::vector<T>& got, int first,
             int count) {
  for (int i = 0; i < count; ++i) {
    T wanted = test.input(0, first + i);
    for (int r = 1; r < ranks; ++r) wanted = test.combine(wanted, test.input(r, first + i));
    if (same(got[i], wanted)) continue;
    std::printf("rank %d: %s of %s differs at %d of %d\n", rank, call, test.name, i, count);
    is_right = false;
    return;
  }
}

template <class T>
void check(const Case<T>& test, int share, bool in_place) {
  const int count = share * ranks;
  const int root = ranks - 1;
  std::vector<T> mine(count);
  for (int i = 0; i < count; ++i) mine[i] = test.input(rank, i);
  std::vector<T> got;
  const auto source = [&](bool is_own_destination) -> const void* {
    got = is_own_destination ? mine : std::vector<T>(count, T(77));
    return is_own_destination ? MPI_IN_PLACE : mine.data();
  };
  const void* from = source(in_place);
  MPI_Allreduce(from, got.data(), count, test.type, test.op, MPI_COMM_WORLD);
  compare(test, "allreduce", got, 0, count);

  from = source(in_place && rank == root);
  MPI_Reduce(from, got.data(), count, test.type, test.op, root, MPI_COMM_WORLD);
  if (rank == root) compare(test, "reduce", got, 0, count);

  from = source(in_place);
  MPI_Reduce_scatter_block(from, got.data(), share, test.type, test.op, MPI_COMM_WORLD);
  compare(test, "reduce-scatter in blocks", got, rank * share, share);

  std::vector<int> shares(ranks, share);
  ++shares.front();
  --shares.back();
  from = source(in_place);
  MPI_Reduce_scatter(from, got.data(), shares.data(), test.type, test.op, MPI_COMM_WORLD);
  compare(test, "reduce-scatter", got, rank == 0 ? 0 : rank * share + 1, shares[rank]);
}

// Ranks that outnumber the cores take long over each call, so then the variants take turns.
bool takes_turns = false;

template <class T>
void check(const Case<T>& test) {
  static int turn = 0;
  ++turn;
  int variant = 0;
  for (const int share : kCountsPerRank) {
    for (const bool in_place : {false, true}) {
      if (!takes_turns || variant++ == turn % 4) check(test, share, in_place);
    }
  }
}

// Whole numbers whose sums and products are exact in any order. An unsigned type wraps some of
// them.
template <class T>
T small(int r, int i) {
  return static_cast<T>((i * 7 + r * 3 + i / 5) % 7 - 2);
}

template <class T>
void check_arithmetic(const char* name, MPI_Datatype type, T (*input)(int, int) = small<T>) {
  check<T>({name, type, MPI_SUM, input, [](T a, T b) { return static_cast<T>(a + b); }});
  check<T>({name, type, MPI_PROD, input, [](T a, T b) { return static_cast<T>(T(1) * a * b); }});
}

template <class T>
void check_ordered(const char* name, MPI_Datatype type) {
  check<T>({name, type, MPI_MAX, small<T>, [](T a, T b) { return std::max(a, b); }});
  check<T>({name, type, MPI_MIN, small<T>, [](T a, T b) { return std::min(a, b); }});
}

template <class T>
void check_real(const char* name, MPI_Datatype type) {
  check_arithmetic<T>(name, type);
  check_ordered<T>(name, type);
}

template <class T>
void check_integer(const char* name, MPI_Datatype type) {
  check_arithmetic<T>(name, type, [](int r, int i) {
    const int value = small<int>(r, i) + 2 * std::is_unsigned_v<T>;
    return static_cast<T>(value);
  });
  check_ordered<T>(name, type);
  check<T>({name, type, MPI_LAND, small<T>, std::logical_and<T>()});
  check<T>({name, type, MPI_LOR, small<T>, std::logical_or<T>()});
  check<T>({name, type, MPI_LXOR, small<T>, [](T a, T b) { return !a != !b; }});
  check<T>({name, type, MPI_BAND, small<T>, std::bit_and<T>()});
  check<T>({name, type, MPI_BOR, small<T>, std::bit_or<T>()});
  check<T>({name, type, MPI_BXOR, small<T>, std::bit_xor<T>()});
}

template <class Part>
std::complex<Part> small_complex(int r, int i) {
  return {small<Part>(r, i), small<Part>(r + 1, i + 3)};
}

void check_types() {
  check_integer<int8_t>("int8", MPI_INT8_T);
  check_integer<int16_t>("short", MPI_SHORT);
  check_integer<int32_t>("int", MPI_INT);
  check_integer<int64_t>("int64", MPI_INT64_T);
  check_integer<uint8_t>("uint8", MPI_UINT8_T);
  check_integer<uint16_t>("uint16", MPI_UINT16_T);
  check_integer<uint32_t>("unsigned", MPI_UNSIGNED);
  check_integer<uint64_t>("uint64", MPI_UINT64_T);
  check_real<float>("float", MPI_FLOAT);
  check_real<double>("double", MPI_DOUBLE);
  check<std::complex<float>>(
      {"float complex", MPI_C_FLOAT_COMPLEX, MPI_SUM, small_complex<float>, std::plus<>()});
  check<std::complex<double>>(
      {"double complex", MPI_C_DOUBLE_COMPLEX, MPI_SUM, small_complex<double>, std::plus<>()});
}

void check_complex_products() {
  check_arithmetic("float complex", MPI_C_FLOAT_COMPLEX, small_complex<float>);
  check_arithmetic("double complex", MPI_C_DOUBLE_COMPLEX, small_complex<double>);
  using Complex = std::complex<double>;
  const auto input = [](int r, int) { return r == 0 ? Complex(INFINITY, INFINITY) : Complex(1); };
  check<Complex>({"an infinity", MPI_C_DOUBLE_COMPLEX, MPI_PROD, input, std::multiplies<>()});
}

void check_long_double() {
  check_real<long double>("long double", MPI_LONG_DOUBLE);
  check_arithmetic("long double complex", MPI_C_LONG_DOUBLE_COMPLEX, small_complex<long double>);
}

template <int kCount>
void check_float16() {
#ifdef MPIX_C_FLOAT16
  constexpr uint16_t kWholeNumbers[] = {0, 0x3C00, 0x4000, 0x4200, 0x4400};
  std::vector<uint16_t> ones(kCount, kWholeNumbers[1]), got(kCount);
  MPI_Allreduce(ones.data(), got.data(), kCount, MPIX_C_FLOAT16, MPI_SUM, MPI_COMM_WORLD);
  is_right = ranks <= 4 && got == std::vector<uint16_t>(kCount, kWholeNumbers[ranks]);
#else
  is_right = false;
#endif
}

// Each rank has the NaN in some elements.
void check_nan() {
  const auto input = [](int r, int i) { return i % (ranks + 1) == r ? NAN : small<float>(r, i); };
  const auto maximum = [](float a, float b) { return std::isnan(a + b) ? NAN : std::max(a, b); };
  for (const int share : kCountsPerRank) {
    check<float>({"a NaN", MPI_FLOAT, MPI_MAX, input, maximum}, share, false);
  }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  takes_turns = ranks > 2;
  const std::map<std::string, void (*)()> checks = {{"types", check_types},
                                                    {"long_double", check_long_double},
                                                    {"complex_products", check_complex_products},
                                                    {"float16", check_float16<5>},
                                                    {"float16_large", check_float16<30001>},
                                                    {"nan", check_nan}};
  for (int i = 1; i < argc; ++i) {
    is_right = true;
    checks.at(argv[i])();
    // Gathered, so that the verdict does not rest on a reduction.
    const char own = is_right ? 'y' : 'n';
    std::string verdicts(ranks, '?');
    MPI_Gather(&own, 1, MPI_CHAR, verdicts.data(), 1, MPI_CHAR, 0, MPI_COMM_WORLD);
    const bool all_right = verdicts == std::string(ranks, 'y');
    if (rank == 0) std::printf("%s is %s\n", argv[i], all_right ? "right" : "wrong");
  }
  MPI_Finalize();
}
