// One rank of a team of real UCC.
#pragma once

#include <ucc/api/ucc.h>

#include <mutex>
#include <stdexcept>
#include <string>

#include "support/eventually.h"

namespace sheaf::test {

inline void must_ucc(ucc_status_t status) {
  if (status < 0) throw std::runtime_error(std::string("UCC: ") + ucc_status_string(status));
}

class Member {
 public:
  // Waits for the other ranks, as does the destructor.
  explicit Member(const ucc_oob_coll_t& exchange) {
    ucc_lib_config_h lib_config = nullptr;
    ucc_lib_params_t lib_params{};
    lib_params.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE;
    lib_params.thread_mode = UCC_THREAD_MULTIPLE;
    // UCC 1.3 fails if two threads load its components at once.
    static std::mutex loading;
    std::unique_lock<std::mutex> lock(loading);
    must_ucc(ucc_lib_config_read(nullptr, nullptr, &lib_config));
    must_ucc(ucc_init(&lib_params, lib_config, &lib_));
    ucc_lib_config_release(lib_config);
    lock.unlock();

    ucc_context_config_h context_config = nullptr;
    ucc_context_params_t context_params{};
    context_params.mask = UCC_CONTEXT_PARAM_FIELD_OOB;
    context_params.oob = exchange;
    must_ucc(ucc_context_config_read(lib_, nullptr, &context_config));
    must_ucc(ucc_context_create(lib_, &context_params, context_config, &context_));
    ucc_context_config_release(context_config);

    ucc_team_params_t team_params{};
    team_params.mask = UCC_TEAM_PARAM_FIELD_OOB;
    team_params.oob = exchange;
    must_ucc(ucc_team_create_post(&context_, 1, &team_params, &team_));
    must_ucc(progress([&] { return ucc_team_create_test(team_); }));
  }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() {
    progress([&] { return ucc_team_destroy(team_); });
    ucc_context_destroy(context_);
    ucc_finalize(lib_);
  }

  // With an engine, such as a GPU stream, the collective is triggered from it.
  ucc_status_t allreduce(const ucc_coll_buffer_info_t& src, void* dst, ucc_reduction_op_t op,
                         const ucc_ee_params_t* engine = nullptr) {
    ucc_coll_args_t args{};
    args.coll_type = UCC_COLL_TYPE_ALLREDUCE;
    args.op = op;
    args.src.info = args.dst.info = src;
    args.dst.info.buffer = dst;
    ucc_coll_req_h request = nullptr;
    ucc_status_t status = ucc_collective_init(&args, &request, team_);
    if (status != UCC_OK) return status;
    ucc_ee_h trigger = nullptr;
    ucc_ev_t event{UCC_EVENT_COMPUTE_COMPLETE, nullptr, 0, request};
    if (engine != nullptr) must_ucc(ucc_ee_create(team_, engine, &trigger));
    status = engine != nullptr ? ucc_collective_triggered_post(trigger, &event)
                               : ucc_collective_post(request);
    if (status >= 0) status = progress([&] { return ucc_collective_test(request); });
    ucc_collective_finalize(request);
    if (engine != nullptr) must_ucc(ucc_ee_destroy(trigger));
    return status;
  }

 private:
  template <class Test>
  ucc_status_t progress(Test test) {
    // Not through `eventually`, whose yielding would show in the benchmarks that use this too.
    const auto deadline = std::chrono::steady_clock::now() + kMaxWait;
    for (unsigned polls = 1; polls % 1024 != 0 || std::chrono::steady_clock::now() < deadline;
         ++polls) {
      if (const ucc_status_t status = test(); status <= 0) return status;
      ucc_context_progress(context_);
    }
    return UCC_ERR_TIMED_OUT;
  }

  ucc_lib_h lib_ = nullptr;
  ucc_context_h context_ = nullptr;
  ucc_team_h team_ = nullptr;
};

}  // namespace sheaf::test
