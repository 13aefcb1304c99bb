// The C library's dlsym, for which the drop-in stands in.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <initializer_list>

namespace sheaf::isal {

using Dlsym = void* (*)(void*, const char*) noexcept;

// A sanitizer calls this before any constructor has run, and before its own C functions work.
inline Dlsym real_dlsym() {
  static std::atomic<Dlsym> known{nullptr};
  Dlsym found = known.load(std::memory_order_relaxed);
  // The present version, and then the first on x86-64 and on aarch64.
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (found != nullptr) break;
    found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", version));
    known.store(found, std::memory_order_relaxed);
  }
  return found;
}

template <class Type = void>
Type* find_symbol(void* handle, const char* name) {
  return reinterpret_cast<Type*>(real_dlsym()(handle, name));
}

}  // namespace sheaf::isal
