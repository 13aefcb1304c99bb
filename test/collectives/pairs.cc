// Holds each blocking reduction, in place or not, against a loop over the ranks in their order.
// usage: pairs [DUPLICATES]: it runs on the last of so many live duplicates of the world.
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

namespace {

MPI_Comm comm;
int rank, ranks, calls, wrong;

using Bytes = std::vector<char>;
constexpr char kUntouched = 0x5A;

// One pair of datatype and operator. Both functions write only the bytes that MPI defines.
struct Pair {
  MPI_Datatype type;
  MPI_Op op;
  size_t extent;
  std::function<void(char* element, std::mt19937& random)> make;
  std::function<void(char* total, const char* next)> add;
};

Bytes input_of(const Pair& pair, int of, size_t count) {
  std::mt19937 random(calls * 64 + of);
  Bytes input(count * pair.extent, static_cast<char>(of));
  for (size_t i = 0; i < count; ++i) pair.make(&input[i * pair.extent], random);
  return input;
}

// `call(send, receive)` is to give this rank `received` elements of the result, from `first`.
void check(const Pair& pair, const char* name, size_t count, size_t first, size_t received,
           bool is_in_place, const std::function<void(const void*, void*)>& call) {
  ++calls;
  const size_t shift = (calls + rank) % 3 == 0 ? 1 : 0;  // some ranks are misaligned
  const Bytes own = input_of(pair, rank, count);
  Bytes send(shift + own.size());
  Bytes receive(shift + own.size() + 1, kUntouched);
  std::copy(own.begin(), own.end(), &(is_in_place ? receive : send)[shift]);

  Bytes wanted = receive;
  for (int of = 0; of < ranks; ++of) {
    const Bytes input = input_of(pair, of, count);
    std::mt19937 random(calls * 64);
    Bytes skipped(pair.extent);
    for (size_t i = 0; i < first + received; ++i) {
      char* total = i < first ? skipped.data() : &wanted[shift + (i - first) * pair.extent];
      of == 0 ? pair.make(total, random) : pair.add(total, &input[i * pair.extent]);
    }
  }
  call(is_in_place ? MPI_IN_PLACE : &send[shift], &receive[shift]);
  if (receive == wanted) return;
  char type[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Type_get_name(pair.type, type, &length);
  std::printf("call %d, a %s of %zu %s, is wrong on rank %d\n", calls, name, count, type, rank);
  ++wrong;
}

void check_calls(const Pair& pair, int each) {
  const int all = each * ranks;
  std::vector<int> counts(ranks, each);
  counts.front() -= each;
  counts.back() += each;
  const int root = calls % ranks;
  for (const bool in_place : {false, true}) {
    check(pair, "allreduce", all, 0, all, in_place, [&](const void* send, void* receive) {
      MPI_Allreduce(send, receive, all, pair.type, pair.op, comm);
    });
    check(pair, "reduce", all, 0, rank == root ? all : 0, in_place && rank == root,
          [&](const void* send, void* receive) {
            MPI_Reduce(send, rank == root ? receive : nullptr, all, pair.type, pair.op, root, comm);
          });
    check(pair, "block", all, rank * each, each, in_place, [&](const void* send, void* receive) {
      MPI_Reduce_scatter_block(send, receive, each, pair.type, pair.op, comm);
    });
    check(pair, "reduce-scatter", all, std::max(rank - 1, 0) * each, counts[rank], in_place,
          [&](const void* send, void* receive) {
#if MPI_VERSION >= 4
            const std::vector<MPI_Count> large(counts.begin(), counts.end());
            if (in_place && MPI_Reduce_scatter_c(send, receive, large.data(), pair.type, pair.op,
                                                 comm) == MPI_SUCCESS)
              return;
#endif
            MPI_Reduce_scatter(send, receive, counts.data(), pair.type, pair.op, comm);
          });
  }
}

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(static_cast<void*>(&value), at, sizeof value);
  return value;
}
template <class T>
void store(char* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

template <class T, class Make, class Add>
void check_pair(MPI_Datatype type, MPI_Op op, Make make, Add add, int each = 5) {
  check_calls(
      {type, op, sizeof(T), [=](char* at, std::mt19937& random) { store<T>(at, make(random)); },
       [=](char* total, const char* next) { store<T>(total, add(load<T>(total), load<T>(next))); }},
      each);
}

// A sum of these shows its order.
double spread(std::mt19937& random) {
  const auto fraction = static_cast<double>(static_cast<int32_t>(random()));
  return std::ldexp(fraction / 3, static_cast<int>(random() % 9) - 34);
}

template <class T, class Make>
void check_extremes(MPI_Datatype type, Make make) {
  check_pair<T>(type, MPI_MIN, make, [](T a, T b) { return std::min(a, b); });
  check_pair<T>(type, MPI_MAX, make, [](T a, T b) { return std::max(a, b); });
}

template <class T>
void check_integer(MPI_Datatype type) {
  const auto make = [](std::mt19937& random) {
    return static_cast<T>(random() % 4 == 0 ? 0 : random() * 0x9E3779B97F4A7C15);
  };
  check_pair<T>(type, MPI_SUM, make, std::plus<uint64_t>());
  check_pair<T>(type, MPI_PROD, make, std::multiplies<uint64_t>());
  check_pair<T>(type, MPI_BAND, make, std::bit_and<uint64_t>());
  check_pair<T>(type, MPI_BOR, make, std::bit_or<uint64_t>());
  check_pair<T>(type, MPI_BXOR, make, std::bit_xor<uint64_t>());
  check_pair<T>(type, MPI_LAND, make, std::logical_and<uint64_t>());
  check_pair<T>(type, MPI_LOR, make, std::logical_or<uint64_t>());
  check_pair<T>(type, MPI_LXOR, make, [](T a, T b) { return !a != !b; });
  check_extremes<T>(type, make);
}

template <class T>
void check_real(MPI_Datatype type, MPI_Datatype complex_type) {
  check_pair<T>(type, MPI_SUM, spread, std::plus<T>());
  check_pair<T>(type, MPI_PROD, spread, std::multiplies<T>());
  check_extremes<T>(type, spread);
  using Complex = std::complex<T>;
  const auto make = [](std::mt19937& random) {
    return Complex{T(spread(random)), T(spread(random))};
  };
  check_pair<Complex>(complex_type, MPI_SUM, make, std::plus<Complex>());
  check_pair<Complex>(complex_type, MPI_PROD, make, std::multiplies<Complex>());
}

template <class Value, class Index>
void check_located(MPI_Datatype type) {
  constexpr size_t kHalf = std::max(sizeof(Value), sizeof(Index));
  for (const int sign : {1, -1}) {
    const auto make = [](char* at, std::mt19937& random) {
      store(at, static_cast<Value>(random() % 3));
      store(at + kHalf, static_cast<Index>(random() % 100));
    };
    const auto add = [sign](char* total, const char* next) {
      const auto key = [&](const char* at) {
        return std::make_pair(sign * load<Value>(at), load<Index>(at + kHalf));
      };
      if (!(key(next) < key(total))) return;
      store(total, load<Value>(next));
      store(total + kHalf, load<Index>(next + kHalf));
    };
    check_calls({type, sign == 1 ? MPI_MINLOC : MPI_MAXLOC, 2 * kHalf, make, add}, 5);
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  comm = MPI_COMM_WORLD;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  for (long left = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0; left > 0; --left) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    std::vector<int> enough_for_a_group(1 << 17);
    MPI_Allreduce(MPI_IN_PLACE, enough_for_a_group.data(), 1 << 17, MPI_INT, MPI_SUM, comm);
  }
  check_integer<int8_t>(MPI_SIGNED_CHAR);
  check_integer<uint16_t>(MPI_UNSIGNED_SHORT);
  check_integer<int>(MPI_INT);
  check_integer<uint64_t>(MPI_UNSIGNED_LONG);
  check_integer<int64_t>(MPI_INT64_T);
  check_real<float>(MPI_FLOAT, MPI_C_FLOAT_COMPLEX);
  check_real<double>(MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX);
  check_located<double, int>(MPI_DOUBLE_INT);
  check_located<float, int>(MPI_FLOAT_INT);
  check_located<long, int>(MPI_LONG_INT);
  check_located<short, int>(MPI_SHORT_INT);
  check_located<int, int>(MPI_2INT);
  check_located<double, double>(MPI_2DOUBLE_PRECISION);
  check_pair<double>(MPI_DOUBLE, MPI_SUM, spread, std::plus<double>(), 50001 / ranks);
  std::printf("%d calls, and %d wrong\n", calls, wrong);
  MPI_Finalize();
}
