// A program on ISA-L's API, which knows nothing of Sheaf. It makes seeded random calls from several
// threads, and prints a hash of each function's bytes and return values, which the drop-in must not
// change. usage: calls [LIBRARY]    It opens that library, or else calls what it was linked with.
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace {

using Bytes = std::vector<uint8_t>;
using Hashes = std::map<std::string, uint64_t>;

void* library = RTLD_DEFAULT;

template <class Result = void, class... Arguments>
Result call(const std::string& name, Arguments... arguments) {
  void* function = dlsym(library, name.c_str());
  if (function == nullptr) std::abort();
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

class Caller {
 public:
  explicit Caller(unsigned seed) : random_(seed) {}

  Hashes run() {
    for (int i = 0; i < 120; ++i) {
      const bool is_wide = i % 20 == 0;
      const int k = is_wide ? between(100, 300) : between(1, 20);
      const int rows = is_wide ? between(1, 20) : between(1, 7);
      const int longest = is_wide ? 5000 : i % 10 == 1 ? 300'000 : i % 2 == 0 ? 20'000 : 1100;
      code(k, rows, between(0, longest));
      one_row(k, between(64, longest));
      if (!is_wide) misuse(k, rows, between(64, longest));
      raid(k + 1, between(0, longest / 32) * 32);
    }
    refusals();
    return hashes_;
  }

 private:
  int between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }

  // Random buffers in a random order, with gaps that are hashed too.
  std::vector<uint8_t*> lay_out(int count, int len, int alignment) {
    const size_t stride = (len + between(0, 90) + alignment - 1) / alignment * alignment;
    memory_.resize((count * stride + 64 + 7) / 8 * 8 + 64);
    first_ = memory_.data() + (0 - reinterpret_cast<uintptr_t>(memory_.data())) % 64;
    for (size_t at = 0; at + 64 < memory_.size(); at += 8) {
      const uint64_t word = random_();
      std::memcpy(first_ + at, &word, sizeof word);
    }
    std::vector<uint8_t*> buffers(count);
    uint8_t* next = first_ + between(0, 63) / alignment * alignment;
    for (uint8_t*& buffer : buffers) buffer = next, next += stride;
    if (between(0, 1) == 0) std::shuffle(buffers.begin(), buffers.end(), random_);
    return buffers;
  }

  void note(const std::string& name, int result = 0) {
    uint64_t& hash = hashes_[name];
    hash = call<uint32_t>("crc32_gzip_refl", static_cast<uint32_t>(hash), first_,
                          memory_.size() - 64) +
           (((hash >> 32) * 3 + result) << 32);
  }

  // The tables are used from a copy, at an odd address.
  Bytes make_tables(int k, int rows) {
    Bytes matrix((k + rows) * k);
    const int kind = k + rows > 256 ? 0 : between(0, 2);
    for (uint8_t& coefficient : matrix) coefficient = random_();
    if (kind != 0)
      call(kind == 1 ? "gf_gen_rs_matrix" : "gf_gen_cauchy1_matrix", matrix.data(), k + rows, k);
    Bytes tables(32 * k * rows);
    call("ec_init_tables", k, rows, &matrix[k * k], tables.data());
    Bytes copy(1 + tables.size());
    std::copy(tables.begin(), tables.end(), copy.begin() + 1);
    std::fill(tables.begin(), tables.end(), 0);
    return copy;
  }

  void code(int k, int rows, int len) {
    Bytes tables = make_tables(k, rows);
    std::vector<uint8_t*> shards = lay_out(k + rows, len, 1);
    call("ec_encode_data", len, k, rows, &tables[1], shards.data(), &shards[k]);
    note("ec_encode_data");
    const int index = between(0, k - 1);
    call("ec_encode_data_update", len, k, rows, index, &tables[1], shards[0], &shards[k]);
    note("ec_encode_data_update");
  }

  // Nothing documents these results, but a program may depend on them.
  void misuse(int k, int rows, int len) {
    Bytes tables = make_tables(k, rows);
    std::vector<uint8_t*> shards = lay_out(k + rows, len, 1);
    const auto encode = [&](const char* name, int length) {
      call("ec_encode_data", length, k, rows, &tables[1], shards.data(), &shards[k]);
      note(name);
    };
    uint8_t& changed = tables[1 + between(0, 8 * k * rows - 1)];
    changed ^= 0x10;
    encode("changed tables", len);
    changed ^= 0x10;
    shards[k] = shards[between(0, k - 1)];
    encode("ec_encode_data in place", len);
    shards[k] = shards[0] + between(1, len / 2);
    encode("partial overlaps", len / 2);
  }

  void one_row(int k, int len) {
    Bytes tables = make_tables(k, 1);
    std::vector<uint8_t*> buffers = lay_out(k + 1, len, 32);
    call("gf_vect_dot_prod", len, k, &tables[1], buffers.data(), buffers[k]);
    note("gf_vect_dot_prod");
    call("gf_vect_mad", len, k, between(0, k - 1), &tables[1], buffers[0], buffers[k]);
    note("gf_vect_mad");
    uint8_t table[32];
    call("gf_vect_mul_init", static_cast<uint8_t>(random_()), table);
    for (uint8_t* destination : {buffers[k], buffers[0]})
      note("gf_vect_mul", call<int>("gf_vect_mul", len / 32 * 32, table, buffers[0], destination));
  }

  void raid(int sources, int len) {
    for (const auto& [kind, parities] : {std::pair{std::string("xor"), 1}, {"pq", 2}}) {
      const int vectors = sources + parities;
      const int bytes = kind == "xor" ? len + between(0, 31) : len;
      std::vector<uint8_t*> array = lay_out(vectors, bytes, 32);
      note(kind + "_gen", call<int>(kind + "_gen", vectors, bytes, array.data()));
      note(kind + "_check", call<int>(kind + "_check", vectors, bytes, array.data()));
      if (bytes != 0) array[between(0, vectors - 1)][between(0, bytes - 1)] ^= 1 << between(0, 7);
      note(kind + "_check", call<int>(kind + "_check", vectors, bytes, array.data()));
      if (kind == "pq") continue;
      array.back() = array[0];
      note("xor_gen in place", call<int>("xor_gen", vectors, bytes, array.data()));
    }
  }

  void refusals() {
    std::vector<uint8_t*> array = lay_out(4, 64, 32);
    for (const char* name : {"xor_gen", "xor_check", "pq_gen", "pq_check"}) {
      for (int vectors = 0; vectors <= 4; ++vectors) {
        for (const int len : {0, 33, 64})
          note("refusals", call<int>(name, vectors, len, array.data()));
      }
    }
  }

  std::mt19937_64 random_;
  Bytes memory_;
  uint8_t* first_ = nullptr;
  Hashes hashes_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && (library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL)) == nullptr) return 1;
  std::vector<std::future<Hashes>> threads;
  for (unsigned seed = 0; seed < 4; ++seed)
    threads.push_back(std::async(std::launch::async, [seed] { return Caller(seed).run(); }));
  for (std::future<Hashes>& thread : threads) {
    for (const auto& [name, hash] : thread.get())
      std::printf("%s %llx\n", name.c_str(), static_cast<unsigned long long>(hash));
  }
  return 0;
}
