// The ranges of a call that posts work.
#pragma once

#include "api/boundary.h"
#include "trace/trace.h"

namespace sheaf::api {

// Whether a call needs no task, since nothing would keep or trace it.
SHEAF_ALWAYS_INLINE bool may_skip_task(const Executor* executor) {
  return executor == nullptr SHEAF_TRACED(&&!trace::may_be_on());
}

}  // namespace sheaf::api

#ifndef SHEAF_NO_TRACING
namespace sheaf::api {

trace::Label label_of(const char* kind, const Fold& fold, unsigned dtype, unsigned op);
trace::Label label_of(const char* kind, Batch reductions, unsigned dtype, unsigned op);
trace::Label label_of(const SumTask& task);
trace::Label label_of(const TotalTask& task, unsigned dtype);
trace::Label label_of(const CodingTask& task, const char* kind);

class TracedPost {
 public:
  SHEAF_WRAPPER TracedPost() {}  // NOLINT(modernize-use-equals-default): it must be inlined
  TracedPost(const TracedPost&) = delete;
  TracedPost& operator=(const TracedPost&) = delete;
  SHEAF_WRAPPER ~TracedPost() {}

  // Fails only for a bad setting. The rest of the arguments are those of `label_of`.
  template <class... Arguments>
  SHEAF_WRAPPER Status begin(const Executor* executor, const Arguments&... arguments) {
    if (!trace::may_be_on()) return SHEAF_OK;
    bool is_on = false;
    SHEAF_TRY(trace::start(&is_on));
    if (!is_on) return SHEAF_OK;
    label_ = label_of(arguments...);
    post_.begin(trace::Stage::kPost, label_);
    if (executor == nullptr || executor->is_direct()) run_.begin(trace::Stage::kRun, label_);
    return SHEAF_OK;
  }

 private:
  trace::Label label_;
  trace::Range post_;
  trace::Range run_;
};

}  // namespace sheaf::api
#endif

// Traces the rest of the scope.
#define SHEAF_TRACE_POST(...) \
  SHEAF_TRACED(::sheaf::api::TracedPost traced_post; SHEAF_TRY(traced_post.begin(__VA_ARGS__)))
