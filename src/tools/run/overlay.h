// UCC loads its components from beside the path that libucc was opened by. An overlay is a private
// tree of links that mirrors an install, with our components among UCC's.
#pragma once

#include "system.h"

namespace sheaf::run {

constexpr const char* kRestoreLibrary = "libsheaf_restore.so";

// Gives the overlay's counterpart of `ucc_folder`. Any number of processes may do this at once.
Path make_overlay(const Path& ucc_folder);

}  // namespace sheaf::run
