#include "overlay.h"

#include <unistd.h>

#include "config.h"
#include "own_files.h"

namespace sheaf::run {
namespace {

using Links = std::map<Path, Path>;  // from a name in the overlay to its target

bool starts_with(const Path& name, const char* start) { return name.native().rfind(start, 0) == 0; }

// Leaves out what is Sheaf's, and the one entry that the overlay has a folder for.
void mirror(const Path& folder, const Path& into, const char* except, Links* links) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const Path name = entry.path().filename();
    if (name == except || starts_with(name, "libucc_ec_sheaf_")) continue;
    if (!starts_with(name, "libsheaf.so") && name != kRestoreLibrary)
      links->emplace(into / name, entry.path());
  }
}

void add_sheaf(Links* links) {
  const OwnFolders own = own_folders();
  links->emplace("lib/" SHEAF_SONAME, own.library / SHEAF_SONAME);
  links->emplace(Path("lib") / kRestoreLibrary, own.ucc / kRestoreLibrary);
  for (const char* name : {"cpu", "cuda", "rocm"}) {
    const std::string file = std::string("libucc_ec_sheaf_") + name + ".so";
    if (is_file(own.ucc / file)) links->emplace("lib/ucc/" + file, own.ucc / file);
  }
}

}  // namespace

Path make_overlay(const Path& ucc_folder) {
  // All of it, since UCC and UCX find their libraries, modules and settings relative to themselves.
  Links links;
  mirror(ucc_folder.parent_path(), "", "lib", &links);
  mirror(ucc_folder, "lib", "ucc", &links);
  mirror(ucc_folder / "ucc", "lib/ucc", "", &links);
  add_sheaf(&links);

  // The name follows from the components, so that an overlay only ever gains links. Every start
  // makes those that are missing, which needs no lock, and mends what a cleaner of /tmp took.
  std::string components = ucc_folder;
  for (const auto& [name, target] : links) {
    if (starts_with(name, "lib/ucc/")) components += '\0' + target.native();
  }
  const Path root =
      private_folder() / ("ucc-" + std::to_string(std::hash<std::string>{}(components)));
  for (const Path& folder : {root, root / "lib", root / "lib/ucc"}) make_private_folder(folder);
  for (const auto& [name, target] : links) {
    if (symlink(target.c_str(), (root / name).c_str()) != 0 && errno != EEXIST)
      fail_to_make(root / name);
  }
  return root / "lib";
}

}  // namespace sheaf::run
