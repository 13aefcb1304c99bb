#include "find_ucc.h"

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
  return folder_of(find_library_under(prefix, kUccLibrary));
}

Path linked_by(const Path& file, const std::string& preload = "") {
  return is_file(file) ? folder_of(libraries_of(file, preload)[kUccLibrary]) : Path();
}

// Open MPI links UCC itself, or through a component that it loads later.
Path used_by_mpi(const Path& libmpi) {
  if (!is_file(libmpi)) return {};
  const Path folder = real_folder(libmpi);
  for (const Path& file :
       {libmpi, folder / "openmpi/mca_coll_ucc.so", folder / "openmpi3/mca_coll_ucc.so"}) {
    if (Path found = linked_by(file); !found.empty()) return found;
  }
  return {};
}

// A wrapper or an interpreter loads its libraries later.
Path loaded_later_by(const Path& program) {
  Path found = linked_by(program, kUccLibrary);
  if (found.empty() && real_folder(program) != "/usr/bin")
    found = search_prefix(real_folder(program).parent_path());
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

Path find_ucc_for(const Path& program, const Libraries& linked, const Mpi& mpi) {
  if (linked.count(kUccLibrary) != 0) return folder_of(linked.at(kUccLibrary));
  const Path found = used_by_mpi(mpi.library);
  return !found.empty() || mpi.is_linked ? found : loaded_later_by(program);
}

}  // namespace sheaf::run
