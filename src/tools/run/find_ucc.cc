#include "find_ucc.h"

#include <unistd.h>

#include <stdexcept>

namespace sheaf::run {
namespace {

// These give an empty path where they find nothing.

Path folder_of(const Path& library) {
  if (!is_file(library)) return {};
  for (const Path& folder : {absolute(library).parent_path(), real_folder(library)}) {
    if (is_file(folder / "ucc/libucc_ec_cpu.so")) return canonical(folder);
  }
  throw std::runtime_error("the UCC at " + library.string() +
                           " has no ucc/libucc_ec_cpu.so beside it");
}

Path search_prefix(const Path& prefix) {
  for (const char* folder : {"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
    if (is_file(prefix / folder / kUccLibrary)) return folder_of(prefix / folder / kUccLibrary);
  }
  return {};
}

Path linked_by(const Path& file, const std::string& preload = "") {
  return is_file(file) ? folder_of(libraries_of(file, preload)[kUccLibrary]) : Path();
}

// Open MPI links UCC itself, or through a component that it loads later.
Path used_by_mpi(const Path& libmpi) {
  const Path folder = real_folder(libmpi);
  for (const Path& file :
       {libmpi, folder / "openmpi/mca_coll_ucc.so", folder / "openmpi3/mca_coll_ucc.so"}) {
    if (Path found = linked_by(file); !found.empty()) return found;
  }
  return {};
}

Path used_by_install_of(const Path& program) {
  const Path prefix = real_folder(program).parent_path();
  if (prefix.empty()) return {};
  for (const char* libmpi : {"lib/libmpi.so", "lib64/libmpi.so"}) {
    if (Path found = used_by_mpi(prefix / libmpi); !found.empty()) return found;
  }
  return search_prefix(prefix);
}

// A wrapper or an interpreter loads its libraries later. The MPI that started it comes first, since
// a wrapper's own install is often just /usr.
Path loaded_later_by(const Path& program) {
  Path found;
  if (!variable("OMPI_COMM_WORLD_SIZE").empty()) {
    found = used_by_install_of("/proc/" + std::to_string(getppid()) + "/exe");
  }
  if (found.empty()) found = linked_by(program, kUccLibrary);
  if (found.empty() && real_folder(program) != "/usr/bin") found = used_by_install_of(program);
  return found.empty() ? linked_by("/bin/sh", kUccLibrary) : found;
}

}  // namespace

Path find_ucc_under(const Path& prefix) {
  Path found = search_prefix(prefix);
  if (found.empty()) found = folder_of(prefix / kUccLibrary);
  if (!found.empty()) return found;
  throw std::runtime_error("no UCC was found: --ucc is '" + prefix.string() +
                           "', which has no lib/" + kUccLibrary);
}

Path find_ucc_for(const Path& program) {
  std::map<std::string, Path> libraries = libraries_of(program);
  if (libraries.count(kUccLibrary) != 0) return folder_of(libraries[kUccLibrary]);
  for (const auto& [name, path] : libraries) {
    if (name.rfind("libmpi.so", 0) != 0) continue;
    if (Path found = used_by_mpi(path); !found.empty()) return found;
    throw std::runtime_error("no UCC was found: " + program.string() + " uses " + path.string() +
                             ", which was built without it. If it loads one itself, give --ucc");
  }
  if (Path found = loaded_later_by(program); !found.empty()) return found;
  throw std::runtime_error("no UCC was found: " + program.string() + " does not link " +
                           kUccLibrary + ", and the loader knows of none; give --ucc PREFIX");
}

}  // namespace sheaf::run
