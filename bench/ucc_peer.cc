// Sheaf against UCC's CPU execution component, on the same buffers.
#include <benchmark/benchmark.h>

#include "config.h"
#include "suites.h"

#ifdef SHEAF_UCC_LIBRARY
#include <ucc/api/ucc.h>

#include <cstring>
#include <memory>

#include "race.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

// UCC exports its executor calls but installs no header for them. These follow its binary layout.
struct ExecutorParams {
  uint64_t mask = 1;  // ee_type is set
  int ee_type = UCC_EE_CPU_THREAD;
  uint64_t task_types = 0;
};

struct StridedTask {
  uint16_t task_type = 2;
  uint16_t flags = 0;
  void* dst = nullptr;
  const void* src1 = nullptr;
  const void* src2 = nullptr;
  size_t stride = 0;
  size_t count = 0;
  double alpha = 1;
  ucc_datatype_t dtype = 0;
  ucc_reduction_op_t op = UCC_OP_SUM;
  uint16_t n_src2 = 0;
  uint8_t other_kinds_of_task[178] = {};
};
static_assert(sizeof(StridedTask) == 248);

struct Pair {
  sheaf_dtype_t dtype;
  sheaf_op_t op;
  ucc_datatype_t ucc_dtype;
  ucc_reduction_op_t ucc_op;
};

void must_ucc(ucc_status_t status) {
  if (status != UCC_OK) throw std::runtime_error("UCC gave status " + std::to_string(status));
}

// Opened at run time, so that the benchmarks start on a host without UCC. It is never finalised.
class Ucc {
 public:
  explicit Ucc(void* library) : library_(library) {
    ucc_lib_config_h config = nullptr;
    ucc_lib_params_t params{};
    params.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCC_THREAD_SINGLE;
    must_ucc(find<decltype(ucc_lib_config_read)>("ucc_lib_config_read")(nullptr, nullptr, &config));
    must_ucc(find<decltype(ucc_init_version)>("ucc_init_version")(UCC_API_MAJOR, UCC_API_MINOR,
                                                                  &params, config, &lib_));
    find<decltype(ucc_lib_config_release)>("ucc_lib_config_release")(config);
    const ExecutorParams executor;
    must_ucc(
        find<ucc_status_t(const void*, void**)>("ucc_ee_executor_init")(&executor, &executor_));
    must_ucc(find<ucc_status_t(void*, void*)>("ucc_ee_executor_start")(executor_, nullptr));
  }

  // Strided, as UCC's own collectives post their reductions.
  Work work(const Operands& operands, const Pair& pair) const {
    StridedTask task;
    task.dst = operands.dst;
    task.src1 = operands.first;
    task.src2 = operands.first + operands.stride;
    task.stride = operands.stride;
    task.count = operands.shape.count();
    task.dtype = pair.ucc_dtype;
    task.op = pair.ucc_op;
    task.n_src2 = static_cast<uint16_t>(operands.shape.n_sources - 1);
    auto* post = find<ucc_status_t(void*, const void*, void**)>("ucc_ee_executor_task_post");
    auto* test = find<ucc_status_t(void*)>("ucc_ee_executor_task_test");
    auto* finalize = find<ucc_status_t(void*)>("ucc_ee_executor_task_finalize");
    return repeated([=, executor = executor_] {
      void* handle = nullptr;
      must_ucc(post(executor, &task, &handle));
      must_ucc(test(handle));
      must_ucc(finalize(handle));
    });
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(library_, name);
    if (symbol == nullptr) throw std::runtime_error(std::string("UCC has no ") + name);
    return reinterpret_cast<Function*>(symbol);
  }

  void* library_;
  ucc_lib_h lib_ = nullptr;
  void* executor_ = nullptr;
};

// A peer that does no work, or other work, would make any ratio meaningless.
void check_same_result(const Operands& operands, const Work& ours, const Work& theirs) {
  ours(1);
  const std::vector<uint8_t> wanted(operands.dst, operands.dst + operands.shape.bytes);
  std::memset(operands.dst, 0, wanted.size());
  theirs(1);
  // UCC truncates to bfloat16 where we round, so there the last place may differ.
  const int allowed = operands.shape.dtype == SHEAF_BFLOAT16 ? 1 : 0;
  for (size_t at = 0; at < wanted.size(); at += 2) {
    const auto word = [at](const uint8_t* bytes) { return bytes[at] | bytes[at + 1] << 8; };
    if (std::abs(word(wanted.data()) - word(operands.dst)) > allowed) {
      throw std::runtime_error("UCC's result differs at byte " + std::to_string(at));
    }
  }
}

void race_ucc(benchmark::State& state, Rig& rig, void* library, const Pair& pair,
              const Shape& shape) {
  static const Ucc ucc(library);
  const Operands operands(rig, shape, kGap);
  const std::vector<Work> contenders = {operands.strided(), ucc.work(operands, pair)};
  check_same_result(operands, contenders[0], contenders[1]);
  const Race race(state, rig, contenders);
  state.counters["sheaf_B/s"] = shape.bytes_moved() / race.seconds(0);
  state.counters["ucc_B/s"] = shape.bytes_moved() / race.seconds(1);
  state.counters["over_ucc"] = race.speed_ratio(0, 1);
  record_ratio(std::string("cpu: ") + sheaf_dtype_name(pair.dtype) + " " + sheaf_op_name(pair.op) +
                   " over UCC",
               shape.name(), race.speed_ratio(0, 1));
}

}  // namespace

void register_ucc(Rig& rig) {
  void* library = dlopen(SHEAF_UCC_LIBRARY, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    benchmark::AddCustomContext("ucc", dlerror());  // NOLINT(concurrency-mt-unsafe)
    return;
  }
  benchmark::AddCustomContext("peer", "UCC " UCC_VERSION_STRING);
  for (const Pair& pair : {Pair{SHEAF_FLOAT32, SHEAF_SUM, UCC_DT_FLOAT32, UCC_OP_SUM},
                           Pair{SHEAF_BFLOAT16, SHEAF_SUM, UCC_DT_BFLOAT16, UCC_OP_SUM},
                           Pair{SHEAF_FLOAT64, SHEAF_MAX, UCC_DT_FLOAT64, UCC_OP_MAX},
                           Pair{SHEAF_INT16, SHEAF_PROD, UCC_DT_INT16, UCC_OP_PROD}}) {
    for (const Shape& shape : reduce_grid(pair.dtype, pair.op)) {
      register_race("ucc/cpu/" + shape.name(), [=, &rig](benchmark::State& state) {
        race_ucc(state, rig, library, pair, shape);
      });
    }
  }
}

}  // namespace sheaf::bench

#else
void sheaf::bench::register_ucc(Rig&) {
  benchmark::AddCustomContext("ucc", "not configured; give configure --with-ucc=PREFIX");
}
#endif
