#include "preload.h"

#include "find_ucc.h"
#include "overlay.h"
#include "restore.h"

namespace sheaf::run {

void preload_ucc(const Path& overlay, const Libraries& linked) {
  for (const std::string name : {SHEAF_SAVED_VARIABLES}) {
    set_default(SHEAF_SAVED_PREFIX + name, is_set(name) ? "=" + variable(name) : "");
  }
  if (linked.count(kUccLibrary) != 0) set_variable(SHEAF_IS_PROGRAM, "yes");
  // UCX catches signals once it is loaded, which must not change a program that would not load it.
  if (linked.count("libucs.so.0") == 0) {
    set_default("UCX_DEBUG_SIGNO", "0");
    set_default("UCX_HANDLE_ERRORS", "none");
  }

  // Ours come after the others, of which some must be first. So must AddressSanitizer.
  std::string list;
  for (const auto& entry : linked) {
    if (entry.first.rfind("libasan.so", 0) == 0) list += entry.first + ":";
  }
  for (const std::string& other : split(variable("LD_PRELOAD"), " :")) {
    const std::string name = Path(other).filename();
    if (name.rfind("libucc.so", 0) != 0 && name != kRestoreLibrary) list += other + ":";
  }
  // Libraries start from the last to the first, so UCX has read its settings before they go.
  set_variable("LD_PRELOAD", list + (overlay / kRestoreLibrary).native() + ":" +
                                 (overlay / kUccLibrary).native());
}

}  // namespace sheaf::run
