#include "find_mpi.h"

#include <unistd.h>

namespace sheaf::run {
namespace {

constexpr const char* kLibraries[] = {kOpenMpiLibrary, "libmpi.so.12", "libmpich.so.12"};

Path installed_with(const Path& program, const char* library) {
  const Path prefix = real_folder(program).parent_path();
  return prefix.empty() ? Path() : find_library_under(prefix, library);
}

}  // namespace

Mpi find_mpi_for(const Path& program, const Libraries& linked) {
  for (const auto& [name, path] : linked) {
    if (name.rfind("libmpi.so", 0) == 0 || name.rfind("libmpich.so", 0) == 0) return {path, true};
  }
  // The MPI that started a wrapper comes first, since the wrapper's own install is often just /usr.
  const bool is_under_open_mpi = is_set("OMPI_COMM_WORLD_SIZE");
  const bool is_under_mpich = is_set("MPI_LOCALRANKID");
  const Path launcher =
      is_under_open_mpi || is_under_mpich ? "/proc/" + std::to_string(getppid()) + "/exe" : "";
  for (const Path& beside : {launcher, program, find_program("mpirun")}) {
    for (const char* name : kLibraries) {
      if (name == kLibraries[0] ? is_under_mpich : is_under_open_mpi) continue;
      if (Path found = installed_with(beside, name); !found.empty()) return {found, false};
    }
  }
  if (is_under_mpich) return {};
  const Path known = libraries_of("/bin/sh", kOpenMpiLibrary)[kOpenMpiLibrary];
  return {known.empty() && is_under_open_mpi ? kOpenMpiLibrary : known, false};
}

}  // namespace sheaf::run
