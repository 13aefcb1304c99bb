#include "overlay.h"

#include <sys/stat.h>
#include <unistd.h>

#include <stdexcept>

namespace sheaf::run {
namespace {

using Links = std::map<Path, Path>;  // from a name in the overlay to its target

[[noreturn]] void fail_on(const Path& path) {
  throw std::system_error(errno, std::system_category(), "cannot make " + path.string());
}

// A link in the place of a folder would lead our writes into the UCC install.
void make_folder(const Path& folder) {
  struct stat status {};
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) fail_on(folder);
  if (lstat(folder.c_str(), &status) != 0) fail_on(folder);
  if (S_ISDIR(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & 077) == 0) return;
  throw std::runtime_error(folder.string() +
                           " is not a folder that is private to you; remove it, or set TMPDIR");
}

// LD_PRELOAD cannot hold every name, and a batch system's TMPDIR may not exist on this node.
Path private_folder() {
  std::error_code ignored;
  Path base = canonical(Path(variable("TMPDIR")), ignored);
  if (base.empty() || base.native().find_first_of(" :$") != std::string::npos) base = "/tmp";
  struct stat status {};
  if (stat(base.c_str(), &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) {
    throw std::runtime_error("any user may replace what is in " + base.string() +
                             "; set TMPDIR to a safer folder");
  }
  Path folder = base / ("sheaf-" + std::to_string(geteuid()));
  make_folder(folder);
  return folder;
}

bool starts_with(const Path& name, const char* start) { return name.native().rfind(start, 0) == 0; }

// Leaves out what is Sheaf's, and the one entry that the overlay has a folder for.
void mirror(const Path& folder, const Path& into, const char* except, Links* links) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const Path name = entry.path().filename();
    if (name == except || starts_with(name, "libucc_ec_sheaf_")) continue;
    if (!starts_with(name, "libsheaf.so")) links->emplace(into / name, entry.path());
  }
}

void add_sheaf(Links* links) {
  const Path own = real_folder("/proc/self/exe");
  const Path installed = own / Path(SHEAF_LIBDIR).lexically_relative(SHEAF_BINDIR);
  // The folders of libsheaf and of the components: in a build, in an install, and in the kit.
  const std::pair<Path, Path> places[] = {{own / ".libs", own / ".libs"},
                                          {installed, installed / "sheaf/ucc"},
                                          {own / "../lib", own / "../lib"}};
  for (const auto& [library, components] : places) {
    if (!is_file(components / "libucc_ec_sheaf_cpu.so")) continue;
    links->emplace("lib/libsheaf.so.0", canonical(library) / "libsheaf.so.0");
    for (const char* name : {"cpu", "cuda", "rocm"}) {
      const std::string file = std::string("libucc_ec_sheaf_") + name + ".so";
      if (is_file(components / file))
        links->emplace("lib/ucc/" + file, canonical(components) / file);
    }
    return;
  }
  throw std::runtime_error("Sheaf's components are not in " +
                           (installed / "sheaf/ucc").lexically_normal().string());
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
  for (const Path& folder : {root, root / "lib", root / "lib/ucc"}) make_folder(folder);
  for (const auto& [name, target] : links) {
    if (symlink(target.c_str(), (root / name).c_str()) != 0 && errno != EEXIST)
      fail_on(root / name);
  }
  return root / "lib";
}

}  // namespace sheaf::run
