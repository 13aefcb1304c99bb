// State that is made on first use, and never destroyed.
#pragma once

#include <atomic>
#include <mutex>
#include <new>

#include "core/cancellation.h"

namespace sheaf {

// Like a function's static variable, but safe across fork. If another thread is constructing that
// variable at the time, the child waits for it for ever, whereas glibc's call_once starts again.
template <class T>
const T& made_once() {
  alignas(T) static unsigned char storage[sizeof(T)];
  static std::atomic<const T*> made{nullptr};
  static std::once_flag once;
  if (const T* ready = made.load(std::memory_order_acquire)) return *ready;
  std::call_once(once, [] {
    const NoCancellation no_cancellation;
    if (made.load(std::memory_order_relaxed) == nullptr)
      made.store(new (storage) T, std::memory_order_release);
  });
  return *made.load(std::memory_order_relaxed);
}

}  // namespace sheaf
