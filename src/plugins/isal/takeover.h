// Puts Sheaf among the implementations that a copy of ISA-L chooses from.
//
// Each of ISA-L's public functions is one jump through a pointer, which its first call sets to the
// code for this processor. The drop-in changes that pointer, and keeps the old value for every call
// that it does not serve. So it gets the calls of whoever reaches that copy, by whatever route.
#pragma once

namespace sheaf::isal {

// For the ISA-L that dlsym finds through the handle, if any. It may leave an error for dlerror.
void take_over(void* handle);

bool is_served(const char* function);

}  // namespace sheaf::isal
