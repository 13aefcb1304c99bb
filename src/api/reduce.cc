// The calls that post one task.
#include "api/describe.h"
#include "api/plain.h"

using namespace sheaf;

namespace {

template <class Sources>
[[gnu::noinline]] Status post_to(Executor& executor, const Fold& fold, const Sources& sources) {
  return guarded(
      [&] { return executor.use([&](Stream& stream) { return stream.reduce(fold, sources); }); });
}

template <class Sources>
[[gnu::always_inline]] inline Status post(Executor* executor, const Fold& fold,
                                          const Sources& sources) {
  if (fold.bytes == 0) return api::health(executor);
  return executor == nullptr ? cpu::fold_here(fold, sources) : post_to(*executor, fold, sources);
}

[[gnu::noinline]] Status check_and_post(Executor* ex, void* dst, const void* const* srcs,
                                        size_t n_srcs, size_t count, unsigned dtype, unsigned op,
                                        double alpha) {
  SHEAF_TRY(api::check_n_srcs(n_srcs));
  const Listed sources{srcs};
  Fold fold;
  SHEAF_TRY(api::describe_reduce(dst, sources, n_srcs, count, dtype, op, alpha, &fold));
  return post(ex, fold, sources);
}

[[gnu::noinline]] Status check_and_post(Executor* ex, void* dst, const Strided& sources,
                                        size_t n_src2, size_t count, unsigned dtype, unsigned op,
                                        double alpha) {
  if (n_src2 >= SHEAF_MAX_SOURCES) {
    return fail(SHEAF_ERR_INVALID_ARG, "n_src2 is %zu; it must be from 0 to %d", n_src2,
                SHEAF_MAX_SOURCES - 1);
  }
  Fold fold;
  SHEAF_TRY(api::describe_reduce(dst, sources, n_src2 + 1, count, dtype, op, alpha, &fold));
  return post(ex, fold, sources);
}

}  // namespace

sheaf_status_t sheaf_reduce(sheaf_executor_t* ex, void* dst, const void* const* srcs, size_t n_srcs,
                            size_t count, sheaf_dtype_t dtype, sheaf_op_t op, double alpha) {
  const Listed sources{srcs};
  Fold fold;
  return api::describe_plain(dst, sources, n_srcs, count, dtype, op, alpha, &fold)
             ? post(ex, fold, sources)
             : check_and_post(ex, dst, srcs, n_srcs, count, dtype, op, alpha);
}

sheaf_status_t sheaf_reduce_strided(sheaf_executor_t* ex, void* dst, const void* src1,
                                    const void* src2, size_t n_src2, size_t stride, size_t count,
                                    sheaf_dtype_t dtype, sheaf_op_t op, double alpha) {
  const Strided sources{static_cast<const uint8_t*>(src1), static_cast<const uint8_t*>(src2),
                        stride};
  Fold fold;
  return api::describe_plain(dst, sources, n_src2 + 1, count, dtype, op, alpha, &fold)
             ? post(ex, fold, sources)
             : check_and_post(ex, dst, sources, n_src2, count, dtype, op, alpha);
}

sheaf_status_t sheaf_copy(sheaf_executor_t* ex, void* dst, const void* src, size_t bytes) {
  Task task;
  SHEAF_TRY(api::describe_copy(dst, src, bytes, &task));
  return post(ex, task.fold, task.strided);
}
