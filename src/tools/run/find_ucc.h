// Each of these gives the folder that holds libucc.so.1 and its `ucc` folder, or throws.
#pragma once

#include "system.h"

namespace sheaf::run {

constexpr const char* kUccLibrary = "libucc.so.1";

Path find_ucc_under(const Path& prefix);
Path find_ucc_for(const Path& program);

}  // namespace sheaf::run
