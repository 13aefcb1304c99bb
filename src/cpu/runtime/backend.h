// The CPU back end.
#pragma once

#include "core/backend.h"

namespace sheaf::cpu {

const Backend& backend();

Status isa_name(const char** name);
Status coding_method(const char** name);

}  // namespace sheaf::cpu
