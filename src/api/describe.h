// Checks the arguments of a reduction or a copy, and describes it as a Fold. An empty one has no
// bytes.
#pragma once

#include "api/arithmetic.h"
#include "api/custom.h"
#include "api/ranges.h"

namespace sheaf::api {

SHEAF_ALWAYS_INLINE bool is_source_count(size_t n_sources) {
  return n_sources - 1 < SHEAF_MAX_SOURCES;
}

SHEAF_ALWAYS_INLINE bool is_readable(const Listed& sources) {
  return is_array_of_pointers(sources.pointers);
}
SHEAF_ALWAYS_INLINE bool is_readable(const Strided&) { return true; }

// The usual call has a built-in operator, nothing to divide or scale by, and sound operands. This
// describes one, and returns false for any other, which then needs an Operation.
template <class Sources>
SHEAF_ALWAYS_INLINE bool describe_usual(void* dst, const Sources& sources, size_t n_sources,
                                        size_t count, unsigned dtype, unsigned op, double alpha,
                                        Fold* fold) {
  const uint8_t reduction = catalog::find_kernel(dtype, op);
  if (reduction == catalog::kNoKernel || has_finish(op, alpha)) return false;
  const catalog::Type& type = catalog::kTypes[dtype];
  size_t bytes = 0;
  if (count == 0 || __builtin_mul_overflow(count, type.size, &bytes)) return false;
  if (!is_source_count(n_sources) || !is_readable(sources)) return false;
  *fold = {static_cast<uint8_t*>(dst), bytes, static_cast<uint32_t>(n_sources), reduction, {}};
  return RangeRules{type.alignment}.hold([](const Violation&) {}, *fold, sources);
}

// A call's type, operator and alpha. It holds a user's operator meanwhile.
class Operation {
 public:
  Status choose(Executor* executor, unsigned dtype, unsigned op, double alpha);

  const catalog::Type& type() const { return type_; }
  // Fills in all of a Fold but its destination and its bytes.
  Status plan(size_t n_sources, Fold* fold) const {
    *fold = {nullptr, 0, static_cast<uint32_t>(n_sources), pin_.reduction(), {}};
    return custom::is_custom(*fold) ? SHEAF_OK : plan_arithmetic(dtype_, op_, alpha_, fold);
  }

  // `n_sources` is checked already. Sources is Listed or Strided.
  template <class Sources>
  Status describe(void* dst, const Sources& sources, size_t n_sources, size_t count,
                  Fold* fold) const;

 private:
  catalog::Type type_{};
  unsigned dtype_ = 0;
  unsigned op_ = 0;
  double alpha_ = 1;
  custom::Pin pin_;
};

Status check_source_count(const Listed&, size_t n_sources);
Status check_source_count(const Strided&, size_t n_sources);

[[gnu::cold]] Status refuse_copy(const Violation& violation);

// A copy is the bitwise OR of one source, so every executor and kernel that reduces also copies.
SHEAF_ALWAYS_INLINE Status describe_copy(void* dst, const void* src, size_t bytes,
                                         ReduceTask* task) {
  const Fold fold{static_cast<uint8_t*>(dst), bytes, 1, catalog::kCopyKernel, {}};
  *task = ReduceTask(fold, Listed{&src});
  Status status = SHEAF_OK;
  const auto refuse = [&](const Violation& violation) { status = refuse_copy(violation); };
  if (bytes != 0) RangeRules{1}.hold(refuse, fold, task->strided);
  return status;
}

}  // namespace sheaf::api
