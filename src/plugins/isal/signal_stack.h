// ISA-L needs almost no stack, and Sheaf some kilobytes, which an alternate signal stack may lack.
#pragma once

#include <csignal>
#include <cstdint>
#include <iterator>

namespace sheaf::isal {

// Asking the kernel takes as long as a short call, so each thread remembers the frames that it has
// found on an ordinary stack.
inline bool is_on_signal_stack(const void* frame) {
  [[gnu::tls_model("initial-exec")]] static thread_local const void* ordinary_frames[16];
  const void*& known =
      ordinary_frames[reinterpret_cast<uintptr_t>(frame) / 16 % std::size(ordinary_frames)];
  if (known == frame) return false;
  stack_t stack;
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_ONSTACK) != 0) return true;
  known = frame;
  return false;
}

}  // namespace sheaf::isal
