#pragma once

#include <sheaf/kernel/vendor.h>

namespace sheaf {

// Calls a lambda, functor or function without inlining it, on the host and in kernels. A large body
// that is called from many places is then compiled once.
SHEAF_CALLS_ANYTHING
template <class Function, class... Arguments>
SHEAF_NOINLINE decltype(auto) call_noinline(Function&& function, Arguments&&... arguments) {
  return static_cast<Function&&>(function)(static_cast<Arguments&&>(arguments)...);
}

// An operator that derives from this is called that way from the unrolled loops.
struct OutOfLine {};

}  // namespace sheaf
