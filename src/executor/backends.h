// Finds a back end, loading its module on first use.
#pragma once

#include "core/backend.h"

namespace sheaf {

// nullptr for an unknown value.
const char* backend_name(unsigned id);

Status check_backend(unsigned id);

// `id` is checked already.
Status find_backend(unsigned id, const Backend** backend);

// Also checks `*device`, and turns SHEAF_CURRENT_DEVICE into an ordinal.
Status find_device(unsigned id, int* device, const Backend** backend);

}  // namespace sheaf
