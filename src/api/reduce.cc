// The calls that post one task.
#include "api/describe.h"
#include "api/traced.h"

using namespace sheaf;

namespace {

template <class Sources>
[[gnu::noinline, gnu::flatten]] Status post_to(Executor* executor, const Fold& fold,
                                               const Sources& sources) {
  const ReduceTask task(fold, sources);
  return api::post(executor, {&task, 1});
}

// The NULL executor keeps nothing, and so needs no record.
template <class Sources>
SHEAF_ALWAYS_INLINE Status post(Executor* executor, const Fold& fold, const Sources& sources) {
  return executor == nullptr ? cpu::fold_here(fold, sources) : post_to(executor, fold, sources);
}

template <class Sources>
[[gnu::noinline]] Status check_and_post(Executor* ex, void* dst, const Sources& sources,
                                        size_t n_sources, size_t count, unsigned dtype, unsigned op,
                                        double alpha) {
  api::Operation operation;
  Fold fold;
  SHEAF_TRY(api::check_source_count(sources, n_sources));
  SHEAF_TRY(operation.choose(ex, dtype, op, alpha));
  SHEAF_TRY(operation.describe(dst, sources, n_sources, count, &fold));
  if (count == 0) return api::health(ex);
  SHEAF_TRACE_POST(ex, "reduce", fold, dtype, op);
  return post(ex, fold, sources);
}

template <class Sources>
SHEAF_ALWAYS_INLINE Status reduce(Executor* ex, void* dst, const Sources& sources, size_t n_sources,
                                  size_t count, unsigned dtype, unsigned op, double alpha) {
  Fold fold;
  if (SHEAF_TRACED(!trace::may_be_on() &&)
          api::describe_usual(dst, sources, n_sources, count, dtype, op, alpha, &fold)) {
    return post(ex, fold, sources);
  }
  return check_and_post(ex, dst, sources, n_sources, count, dtype, op, alpha);
}

}  // namespace

sheaf_status_t sheaf_reduce(sheaf_executor_t* ex, void* dst, const void* const* srcs, size_t n_srcs,
                            size_t count, sheaf_dtype_t dtype, sheaf_op_t op, double alpha) {
  return reduce(ex, dst, Listed{srcs}, n_srcs, count, dtype, op, alpha);
}

sheaf_status_t sheaf_reduce_strided(sheaf_executor_t* ex, void* dst, const void* src1,
                                    const void* src2, size_t n_src2, size_t stride, size_t count,
                                    sheaf_dtype_t dtype, sheaf_op_t op, double alpha) {
  const Strided sources{static_cast<const uint8_t*>(src1), static_cast<const uint8_t*>(src2),
                        stride};
  return reduce(ex, dst, sources, n_src2 + 1, count, dtype, op, alpha);
}

sheaf_status_t sheaf_copy(sheaf_executor_t* ex, void* dst, const void* src, size_t bytes) {
  ReduceTask task;
  SHEAF_TRY(api::describe_copy(dst, src, bytes, &task));
  if (bytes == 0) return api::health(ex);
  SHEAF_TRACE_POST(ex, "copy", task.fold, SHEAF_UINT8, SHEAF_OP_SENTINEL);
  return post(ex, task.fold, task.strided);
}
