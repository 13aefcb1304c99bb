#include "preload.h"

#include <stdexcept>

#include "find_ucc.h"
#include "overlay.h"
#include "own_files.h"
#include "restore.h"

namespace sheaf::run {
namespace {

// Ours come after these, of which some must be first. So must AddressSanitizer.
std::string other_preloads(const Libraries& linked, bool (*is_replaced)(const std::string& name)) {
  std::string list;
  for (const auto& entry : linked) {
    if (entry.first.rfind("libasan.so", 0) == 0) list += entry.first + ":";
  }
  for (const std::string& other : split(variable("LD_PRELOAD"), " :")) {
    if (!is_replaced(Path(other).filename())) list += other + ":";
  }
  return list;
}

// For libsheaf_restore.
void save_environment() {
  for (const std::string name : {SHEAF_SAVED_VARIABLES}) {
    set_default(SHEAF_SAVED_PREFIX + name, is_set(name) ? "=" + variable(name) : "");
  }
}

constexpr char kIsalDropIn[] = "libsheaf_isal.so";

}  // namespace

void preload_isal(const Libraries& linked) {
  const Path drop_in = own_folders().isal / kIsalDropIn;
  if (!is_file(drop_in)) throw std::runtime_error("there is no " + drop_in.string());
  if (drop_in.native().find_first_of(" :$") != std::string::npos) {
    throw std::runtime_error("LD_PRELOAD cannot hold a space, a colon or a $, as " +
                             drop_in.string() + " has; install Sheaf elsewhere");
  }
  const auto is_earlier_copy = [](const std::string& name) { return name == kIsalDropIn; };
  set_variable("LD_PRELOAD", other_preloads(linked, is_earlier_copy) + drop_in.native());
}

void preload_interposer(const Path& interposer, const Libraries& linked) {
  save_environment();
  const std::string list = other_preloads(linked, [](const std::string& name) {
    return name == "libsheaf_open_mpi.so" || name == "libsheaf_mpich.so" || name == kRestoreLibrary;
  });
  const Path folder = avoiding(" :$", own_folders().library / "sheaf");
  set_variable("LD_PRELOAD", list + (folder / "collectives" / interposer.filename()).native() +
                                 ":" + (folder / "ucc" / kRestoreLibrary).native());
}

void preload_ucc(const Path& overlay, const Libraries& linked) {
  save_environment();
  if (linked.count(kUccLibrary) != 0) set_variable(SHEAF_IS_PROGRAM, "yes");
  // UCX catches signals once it is loaded, which must not change a program that would not load it.
  if (linked.count("libucs.so.0") == 0) {
    set_default("UCX_DEBUG_SIGNO", "0");
    set_default("UCX_HANDLE_ERRORS", "none");
  }

  const std::string list = other_preloads(linked, [](const std::string& name) {
    return name.rfind("libucc.so", 0) == 0 || name == kRestoreLibrary;
  });
  // Libraries start from the last to the first, so UCX has read its settings before they go.
  set_variable("LD_PRELOAD", list + (overlay / kRestoreLibrary).native() + ":" +
                                 (overlay / kUccLibrary).native());
}

}  // namespace sheaf::run
