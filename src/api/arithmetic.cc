#include "api/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/float_mode.h"
#include "core/settings.h"

namespace sheaf::api {
namespace {

constexpr uint64_t kMaxDivisor = uint64_t{1} << 32;

// Granlund and Montgomery's reciprocal of a divisor of 2 or more, for sums of `width` bits.
void set_reciprocal(uint64_t divisor, int width, kernel::Finish* finish) {
  // A 32-bit sum over any larger divisor is 0 too.
  if (width == 32) divisor = std::min(divisor, kMaxDivisor);
  const int bits = 64 - __builtin_clzll(divisor - 1);
  const __uint128_t excess = (uint64_t{1} << bits) - divisor;
  finish->multiplier = static_cast<uint64_t>((excess << width) / divisor) + 1;
  finish->shift = static_cast<uint8_t>(bits - 1);
}

[[gnu::noinline]] Status plan_integer(const catalog::Type& type, unsigned op, double alpha,
                                      Fold* fold) {
  if (op != SHEAF_SUM && op != SHEAF_AVG) {
    return fail(SHEAF_ERR_INVALID_ARG, "alpha is %.17g; %s with %s takes only 1.0", alpha,
                type.name, catalog::op_name(op));
  }
  const double whole = std::round(1.0 / alpha);
  if (!(whole >= 1 && whole <= static_cast<double>(kMaxDivisor) && 1.0 / whole == alpha)) {
    return fail(SHEAF_ERR_INVALID_ARG,
                "alpha is %.17g; for %s it must be 1.0 / d, for a whole d from 1 to 2^32", alpha,
                type.name);
  }
  const uint64_t divisor = static_cast<uint64_t>(whole) * (op == SHEAF_AVG ? fold->n_sources : 1);
  fold->reduction = type.kernels[divisor == 1 ? SHEAF_SUM : SHEAF_AVG];
  if (divisor != 1) set_reciprocal(divisor, type.size <= 2 ? 32 : 64, &fold->finish);
  return SHEAF_OK;
}

[[gnu::noinline]] void plan_real(const catalog::Type& type, unsigned op, double alpha, Fold* fold) {
  kernel::Finish& finish = fold->finish;
  const bool is_double = type.alignment == sizeof(double);
  finish.alpha = is_double ? alpha : static_cast<float>(alpha);
  // The bfloat16 kernels count on NaNs that have no payload of the caller's.
  if (std::isnan(alpha)) finish.alpha = std::numeric_limits<double>::quiet_NaN();
  finish.divisor = op == SHEAF_AVG ? fold->n_sources : 1;
  // The reciprocal of a power of two is exact, so there the faster product gives the same bits.
  if (finish.alpha == 1 && (finish.divisor & (finish.divisor - 1)) == 0) {
    finish.alpha = 1.0 / finish.divisor;
    finish.divisor = 1;
  }
  finish.scales = finish.alpha != 1;
}

}  // namespace

Status refuse_pair(unsigned dtype, unsigned op) {
  const catalog::Type* type = catalog::find_type(dtype);
  if (type == nullptr) {
    return fail(SHEAF_ERR_INVALID_ARG, "dtype is %d; it must be a sheaf_dtype_t, from 0 to %zu",
                static_cast<int>(dtype), catalog::kTypes.size() - 1);
  }
  if (op >= catalog::kOpCount) {
    return fail(SHEAF_ERR_INVALID_ARG, "op is %d; it must be a sheaf_op_t, from 0 to %zu",
                static_cast<int>(op), catalog::kOpCount - 1);
  }
  char fitting[128] = "";
  for (unsigned other = 0; other < catalog::kOpCount; ++other) {
    if (type->kernels[other] == catalog::kNoKernel) continue;
    append_name(fitting, sizeof fitting, catalog::op_name(other));
  }
  return fail(SHEAF_ERR_UNSUPPORTED, "op is %s, which does not fit dtype %s; that takes %s",
              catalog::op_name(op), type->name, fitting);
}

Status plan_finish(const catalog::Type& type, unsigned op, double alpha, Fold* fold) {
  const DefaultFloatMode mode;
  if (type.is_integer) return plan_integer(type, op, alpha, fold);
  plan_real(type, op, alpha, fold);
  return SHEAF_OK;
}

}  // namespace sheaf::api
