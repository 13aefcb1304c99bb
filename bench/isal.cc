// The drop-in against ISA-L itself, both through ISA-L's own API.
#include "config.h"

#if SHEAF_HAVE_ISAL
#include <dlfcn.h>
#include <isa-l.h>

#include <vector>

#include "race.h"
#include "suites.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

using Bytes = std::vector<uint8_t>;

struct Functions {
  decltype(&ec_init_tables) init_tables = ec_init_tables;
  decltype(&ec_encode_data) encode = ec_encode_data;
  decltype(&ec_encode_data_update) update = ec_encode_data_update;
  decltype(&gf_vect_mul) multiply = gf_vect_mul;
  decltype(&xor_gen) make_xor = xor_gen;
  decltype(&pq_gen) make_pq = pq_gen;
  decltype(&xor_check) check_xor = xor_check;
  decltype(&pq_check) check_pq = pq_check;
};

template <class Function>
void find(void* library, const std::string& name, Function* function) {
  *function = reinterpret_cast<Function>(dlsym(library, name.c_str()));
  if (*function == nullptr) throw std::runtime_error("there is no " + name);
}

// The drop-in takes over the ISA-L that it finds, so it gets a second copy, in a namespace apart.
const Functions& drop_in() {
  static const Functions ours = [] {
    const auto open = [](Lmid_t space, const char* name) {
      void* library = dlmopen(space, name, RTLD_NOW);
      if (library == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
      return library;
    };
    Dl_info linked{};
    Lmid_t space = 0;
    dladdr(dlsym(RTLD_NEXT, "ec_encode_data_base"), &linked);
    void* library = open(LM_ID_NEWLM, linked.dli_fname);
    dlinfo(library, RTLD_DI_LMID, &space);
    open(space, "libsheaf_isal.so");
    Functions found;
    find(library, "ec_init_tables", &found.init_tables);
    find(library, "ec_encode_data", &found.encode);
    find(library, "ec_encode_data_update", &found.update);
    find(library, "gf_vect_mul", &found.multiply);
    find(library, "xor_gen", &found.make_xor);
    find(library, "pq_gen", &found.make_pq);
    find(library, "xor_check", &found.check_xor);
    find(library, "pq_check", &found.check_pq);
    return found;
  }();
  return ours;
}

struct Cell {
  std::string name() const {
    return std::to_string(k) + "+" + std::to_string(m) + "x" + size_name(len) + "/" + matrix +
           (gap == 0 ? "/page_aligned" : "");
  }

  // "decoding" rebuilds data shards 1 to m of a Cauchy code.
  Bytes rows() const {
    Bytes code((k + m) * k);
    (matrix == "vandermonde" ? gf_gen_rs_matrix : gf_gen_cauchy1_matrix)(code.data(), k + m, k);
    if (matrix != "decoding") return {code.begin() + k * k, code.end()};
    code.erase(code.begin() + k, code.begin() + (1 + m) * k);
    Bytes inverse(k * k);
    gf_invert_matrix(code.data(), inverse.data(), k);
    return {inverse.begin() + k, inverse.begin() + (1 + m) * k};
  }

  int k;
  int m;
  int len;
  std::string matrix = "cauchy";
  size_t gap = kGap;
};

struct Stripe {
  Stripe(Rig& rig, const Cell& cell)
      : buffers(rig, {SHEAF_UINT8, SHEAF_BXOR, size_t(cell.k + cell.m - 1), size_t(cell.len)},
                cell.gap) {
    for (int i = 0; i < cell.k + cell.m; ++i) shards.push_back(buffers.first + i * buffers.stride);
  }

  Operands buffers;
  std::vector<uint8_t*> shards;
};

// Gives one contender's work, from its functions, its tables and the shards.
using Job = Work (*)(const Functions&, const Cell&, uint8_t* tables, uint8_t** shards);

Work encode(const Functions& with, const Cell& cell, uint8_t* tables, uint8_t** shards) {
  return repeated([call = with.encode, len = cell.len, k = cell.k, m = cell.m, tables, shards] {
    call(len, k, m, tables, shards, shards + k);
  });
}

Work update(const Functions& with, const Cell& cell, uint8_t* tables, uint8_t** shards) {
  return repeated(
      [=] { with.update(cell.len, cell.k, cell.m, 1, tables, shards[1], shards + cell.k); });
}

Work multiply(const Functions& with, const Cell& cell, uint8_t* tables, uint8_t** shards) {
  return repeated([call = with.multiply, len = cell.len, tables, shards] {
    call(len, tables, shards[0], shards[1]);
  });
}

// The last source takes the result, as when a delta is applied to parity.
Work xor_in_place(const Functions& with, const Cell& cell, uint8_t*, uint8_t** shards) {
  std::vector<void*> array(shards + 1, shards + cell.k + 1);
  array.push_back(array.back());
  return [call = with.make_xor, len = cell.len, array](size_t times) mutable {
    for (size_t i = 0; i < times; ++i) call(static_cast<int>(array.size()), len, array.data());
  };
}

Work make_raid(const Functions& with, const Cell& cell, uint8_t*, uint8_t** shards) {
  return repeated([call = cell.m == 1 ? with.make_xor : with.make_pq, cell, shards] {
    if (call(cell.k + cell.m, cell.len, reinterpret_cast<void**>(shards)) != 0)
      throw std::runtime_error("a RAID function failed");
  });
}

// A check stops at the first difference, so the parity must be right.
Work check_raid(const Functions& with, const Cell& cell, uint8_t* tables, uint8_t** shards) {
  make_raid(with, cell, tables, shards)(1);
  Functions checks = with;
  checks.make_xor = with.check_xor;
  checks.make_pq = with.check_pq;
  return make_raid(checks, cell, tables, shards);
}

void race_api(benchmark::State& state, Rig& rig, const Cell& cell, Job job,
              const std::string& measure) {
  Stripe stripe(rig, cell);
  Bytes tables[2];
  std::vector<Work> contenders;
  for (const Functions& functions : {drop_in(), Functions()}) {
    Bytes& own = tables[contenders.size()];
    own.resize(32 * cell.k * cell.m);
    functions.init_tables(cell.k, cell.m, cell.rows().data(), own.data());
    contenders.push_back(job(functions, cell, own.data(), stripe.shards.data()));
  }
  if (job != check_raid) check_same_result(stripe.buffers, contenders);
  const Race race(state, rig, contenders);
  state.counters["ratio"] = race.speed_ratio(0, 1);
  record_ratio("cpu: drop-in over ISA-L, " + measure, cell.name(), race.speed_ratio(0, 1));
}

}  // namespace

void register_isal(Rig& rig) {
  const auto add = [&rig](const std::string& group, const Cell& cell, Job job) {
    register_race("isal/cpu/" + group + "/" + cell.name(),
                  [=, &rig](benchmark::State& state) { race_api(state, rig, cell, job, group); });
  };
  for (const auto& [k, m] : {std::pair{4, 2}, {6, 3}, {10, 4}, {17, 3}}) {
    for (const int len : {4 << 10, 32 << 10, 1 << 20, 16 << 20}) {
      for (const char* matrix : {"cauchy", "vandermonde", "decoding"}) {
        for (const size_t gap : {kGap, size_t{0}}) add("grid", {k, m, len, matrix, gap}, encode);
      }
      add("update", {k, m, len}, update);
    }
    for (int len = 64; len <= 2048; len *= 2) {
      add(len <= 1024 ? "short" : "between", {k, m, len}, encode);
      add("short_update", {k, m, len}, update);
    }
  }
  for (const int len : {4 << 10, 16 << 10, 64 << 10}) {
    for (const int k : {2, 8}) add("xor_in_place", {k, 1, len}, xor_in_place);
  }
  for (const int len : {512, 2 << 10, 4 << 10, 128 << 10, 16 << 20}) {
    add("multiply", {1, 1, len}, multiply);
    for (const int m : {1, 2}) {
      add("raid", {8, m, len}, make_raid);
      add("raid_check", {8, m, len}, check_raid);
    }
  }
}

}  // namespace sheaf::bench
#endif
