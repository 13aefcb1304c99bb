// Which MPI a command will use.
#pragma once

#include "system.h"

namespace sheaf::run {

constexpr const char* kOpenMpiLibrary = "libmpi.so.40";

struct Mpi {
  bool is_open_mpi() const { return library.filename() == kOpenMpiLibrary; }
  bool is_mpich() const {
    return library.filename() == "libmpi.so.12" || library.filename() == "libmpich.so.12";
  }

  Path library;    // empty if none was found
  bool is_linked;  // if not, this is a guess about what a script or an interpreter will load
};

Mpi find_mpi_for(const Path& program, const Libraries& linked);

}  // namespace sheaf::run
