// Which UCC a command will use. Each call gives the folder of its library.
#pragma once

#include "find_mpi.h"

namespace sheaf::run {

constexpr const char* kUccLibrary = "libucc.so.1";

// Throws if there is none.
Path find_ucc_under(const Path& prefix);
// Empty if there is none.
Path find_ucc_for(const Path& program, const Libraries& linked, const Mpi& mpi);

}  // namespace sheaf::run
