// Checks a task's arguments, and describes it as a Fold. An empty task has no bytes.
#pragma once

#include <cstdio>

#include "api/arithmetic.h"
#include "api/custom.h"

namespace sheaf::api {

// The rules that the destination and every source must keep.
class Payloads {
 public:
  Payloads(const catalog::Type& type, const Fold& fold)
      : type_(type), dst_(address(fold.dst)), bytes_(fold.bytes) {}

  bool allows(uintptr_t buffer) const {
    return buffer != 0 && is_aligned(buffer) && buffer <= UINTPTR_MAX - bytes_ &&
           !overlap_partly(buffer, dst_, bytes_);
  }
  bool is_aligned(uintptr_t value) const { return (value & (type_.alignment - 1U)) == 0; }

  Status check(const void* buffer, const char* name) const {
    return allows(address(buffer)) ? SHEAF_OK : refuse(*this, address(buffer), name, 0);
  }
  // `name` is a format for the index.
  Status check(uintptr_t buffer, const char* name, size_t index) const {
    return allows(buffer) ? SHEAF_OK : refuse(*this, buffer, name, index);
  }

 private:
  // By value, so that the checks above keep their fields in registers.
  [[gnu::cold, gnu::noinline]] static Status refuse(Payloads rules, uintptr_t buffer,
                                                    const char* format, size_t index) {
    char name[48];
    std::snprintf(name, sizeof name, format, index);
    if (buffer == 0) return fail(SHEAF_ERR_INVALID_ARG, "%s is NULL, and count is not 0", name);
    if (!rules.is_aligned(buffer)) {
      return fail(SHEAF_ERR_INVALID_ARG, "%s is %#zx; %s must be aligned to %u bytes", name, buffer,
                  rules.type_.name, rules.type_.alignment);
    }
    if (buffer > UINTPTR_MAX - rules.bytes_) {
      return fail(SHEAF_ERR_INVALID_ARG,
                  "%s is %#zx, and count makes it %zu bytes long, which overflows an address", name,
                  buffer, rules.bytes_);
    }
    return fail(SHEAF_ERR_INVALID_ARG,
                "dst (%#zx) partly overlaps %s (%#zx), each of %zu bytes; they must be the same "
                "buffer or apart",
                rules.dst_, name, buffer, rules.bytes_);
  }

  const catalog::Type& type_;
  uintptr_t dst_;
  size_t bytes_;
};

inline Status check_sources(const Payloads& rules, const Fold& fold, const Listed& sources) {
  SHEAF_TRY(require_array(sources.pointers, "srcs"));
  for (size_t j = 0; j < fold.n_sources; ++j) {
    SHEAF_TRY(rules.check(address(sources.pointers[j]), "srcs[%zu]", j));
  }
  return SHEAF_OK;
}

inline Status check_sources(const Payloads& rules, const Fold& fold, const Strided& sources) {
  SHEAF_TRY(rules.check(sources.first, "src1"));
  const size_t n_src2 = fold.n_sources - 1;
  if (n_src2 == 0) return SHEAF_OK;
  SHEAF_TRY(rules.check(sources.rest, "src2"));
  if (n_src2 == 1) return SHEAF_OK;  // the stride is never used

  if (!rules.is_aligned(sources.stride)) {
    return fail(SHEAF_ERR_INVALID_ARG, "stride is %zu; it must keep every source aligned for dtype",
                sources.stride);
  }
  const uintptr_t first = address(sources.rest);
  uintptr_t end = 0;
  if (__builtin_mul_overflow(n_src2 - 1, sources.stride, &end) || end > PTRDIFF_MAX ||
      __builtin_add_overflow(end, first + fold.bytes, &end)) {
    return fail(SHEAF_ERR_INVALID_ARG, "stride is %zu, which overflows an address with n_src2 %zu",
                sources.stride, n_src2);
  }
  const uintptr_t dst = address(fold.dst);
  if (dst >= end || dst + fold.bytes <= first) return SHEAF_OK;
  for (size_t j = 1; j < n_src2; ++j) {
    SHEAF_TRY(rules.check(first + j * sources.stride, "src2 + %zu * stride", j));
  }
  return SHEAF_OK;
}

// A call's type, operator and alpha. It holds a user's operator meanwhile.
class Operation {
 public:
  Status take(Executor* executor, unsigned dtype, unsigned op, double alpha) {
    op_ = op;
    alpha_ = alpha;
    if (!is_custom(dtype, op)) {
      if (catalog::find_kernel(dtype, op) == catalog::kNoKernel) return refuse_pair(dtype, op);
      dtype_ = dtype;
      type_ = catalog::kTypes[dtype];
      return SHEAF_OK;
    }
    SHEAF_TRY(take_operator(executor, dtype, op, alpha, &pin_));
    const custom::Operator& own = pin_.get();
    type_ = {own.name, own.element_size, own.element_alignment, false, {}};
    return SHEAF_OK;
  }

  // `n_sources` is checked already.
  template <class Sources>
  Status describe(void* dst, const Sources& sources, size_t n_sources, size_t count,
                  Fold* fold) const {
    *fold = {static_cast<uint8_t*>(dst), 0, static_cast<uint32_t>(n_sources), pin_.reduction(), {}};
    if (!custom::is_custom(*fold)) SHEAF_TRY(plan_arithmetic(dtype_, op_, alpha_, fold));
    if (count == 0) return SHEAF_OK;

    if (__builtin_mul_overflow(count, type_.size, &fold->bytes) || fold->bytes > PTRDIFF_MAX) {
      return fail(SHEAF_ERR_INVALID_ARG,
                  "count is %zu; its size in bytes overflows above %zu for %s", count,
                  static_cast<size_t>(PTRDIFF_MAX) / type_.size, type_.name);
    }
    const Payloads rules(type_, *fold);
    SHEAF_TRY(rules.check(dst, "dst"));
    return check_sources(rules, *fold, sources);
  }

 private:
  catalog::Type type_{};
  unsigned dtype_ = 0;
  unsigned op_ = 0;
  double alpha_ = 1;
  custom::Pin pin_;
};

inline Status check_n_srcs(size_t n_srcs) {
  if (n_srcs >= 1 && n_srcs <= SHEAF_MAX_SOURCES) return SHEAF_OK;
  return fail(SHEAF_ERR_INVALID_ARG, "n_srcs is %zu; it must be from 1 to %d", n_srcs,
              SHEAF_MAX_SOURCES);
}

// A copy is the bitwise OR of one source, so every executor and kernel that reduces also copies.
inline Status describe_copy(void* dst, const void* src, size_t bytes, Task* task) {
  const Fold fold{
      static_cast<uint8_t*>(dst), bytes, 1, catalog::find_kernel(SHEAF_UINT8, SHEAF_BOR), {}};
  *task = make_task(fold, Listed{&src});
  if (bytes == 0) return SHEAF_OK;
  SHEAF_TRY(require(dst, "dst"));
  SHEAF_TRY(require(src, "src"));
  if (bytes > PTRDIFF_MAX || std::max(address(dst), address(src)) > UINTPTR_MAX - bytes) {
    return fail(SHEAF_ERR_INVALID_ARG, "bytes is %zu, which overflows an address", bytes);
  }
  if (overlap_partly(address(dst), address(src), bytes)) {
    return fail(SHEAF_ERR_INVALID_ARG, "dst (%p) partly overlaps src (%p), each of %zu bytes", dst,
                src, bytes);
  }
  return SHEAF_OK;
}

}  // namespace sheaf::api
