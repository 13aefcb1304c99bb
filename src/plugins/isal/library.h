// Sheaf itself, which is loaded once an ISA-L has been found. Every child of the program inherits
// the preload, and one with no ISA-L should not gain Sheaf and the C++ library.
#pragma once

#include <sheaf/sheaf.h>

#include <atomic>

#include "plugins/report.h"

namespace sheaf::isal {

constexpr char kRoute[] = "ISA-L";

// Returns false if Sheaf does not load or refuses its settings, and says why the first time. The
// caller holds the SetupLock.
bool load_sheaf();

// Set before any function of ISA-L's leads here.
inline std::atomic<decltype(&sheaf_multiply)> loaded_multiply{nullptr};

// For sound arguments: a failure would write its message to thread-local memory, which may have to
// be allocated.
inline bool multiply(const sheaf_coefficients_t& matrix, const void* const* inputs,
                     void* const* outputs, size_t len, unsigned flags = 0) {
  return loaded_multiply.load(std::memory_order_acquire)(
             nullptr, &matrix, inputs, outputs, len, flags | SHEAF_MULTIPLY_UNCHECKED) == SHEAF_OK;
}

inline plugins::Tally tally{kRoute, "ISA-L"};

}  // namespace sheaf::isal
