#include "system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

// NOLINTBEGIN(concurrency-mt-unsafe)

namespace sheaf::run {
namespace {

const char* loader() {
  Dl_info info{};
  // _r_debug serves when the loader was itself the command, and the kernel knows of none.
  void* base = reinterpret_cast<void*>(getauxval(AT_BASE));
  if (base == nullptr) base = dlsym(RTLD_DEFAULT, "_r_debug");
  return dladdr(base, &info) != 0 ? info.dli_fname : "ld.so";
}

// What ldd would print.
std::string loader_listing(const Path& file, const std::string& preload) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::system_category(), "pipe");
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::system_category(), "fork");
  if (child == 0) {
    const int output = fcntl(ends[1], F_DUPFD_CLOEXEC, 3);
    dup2(output, STDERR_FILENO);
    dup2(output, STDOUT_FILENO);
    setenv("LD_TRACE_LOADED_OBJECTS", "1", 1);
    if (!preload.empty()) setenv("LD_PRELOAD", preload.c_str(), 1);
    execlp(loader(), loader(), "--list", file.c_str(), nullptr);
    _exit(1);
  }
  close(ends[1]);
  std::string listing;
  char block[4096];
  for (ssize_t got = 0; (got = read(ends[0], block, sizeof block)) > 0;) listing.append(block, got);
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return listing;
}

}  // namespace

bool is_set(const std::string& name) { return std::getenv(name.c_str()) != nullptr; }

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

void set_variable(const std::string& name, const std::string& value) {
  if (setenv(name.c_str(), value.c_str(), 1) != 0) throw std::bad_alloc();
}

void set_default(const std::string& name, const std::string& value) {
  if (!is_set(name)) set_variable(name, value);
}

std::vector<std::string> split(const std::string& list, const char* separators) {
  std::vector<std::string> parts;
  for (size_t end = 0, start = 0; (start = list.find_first_not_of(separators, end)) != list.npos;) {
    end = list.find_first_of(separators, start);
    parts.push_back(list.substr(start, end - start));
  }
  return parts;
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

Path real_folder(const Path& path) {
  std::error_code ignored;
  return canonical(path, ignored).parent_path();
}

Path find_library_under(const Path& prefix, const std::string& name) {
  for (const char* folder : {"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"}) {
    if (is_file(prefix / folder / name)) return prefix / folder / name;
  }
  return {};
}

void fail_to_make(const Path& path) {
  throw std::system_error(errno, std::system_category(), "cannot make " + path.string());
}

Path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_file(name) ? name : "";
  const char* given = std::getenv("PATH");
  const std::string folders = std::string(given != nullptr ? given : "/bin:/usr/bin") + ":";
  // An empty entry is the working folder.
  for (size_t start = 0, end = 0; start < folders.size(); start = end + 1) {
    end = folders.find(':', start);
    Path path = Path(".") / folders.substr(start, end - start) / name;
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

Libraries libraries_of(const Path& file, const std::string& preload) {
  std::error_code ignored;
  Libraries libraries;
  // Each line is "\tNAME => PATH (ADDRESS)", or "\tPATH (ADDRESS)".
  for (std::string line : split(loader_listing(canonical(file, ignored), preload), "\t\n")) {
    const size_t address = line.rfind(" (0x");
    if (address == std::string::npos) continue;
    line.erase(address);
    const size_t arrow = line.find(" => ");
    const Path path = arrow != std::string::npos ? line.substr(arrow + 4) : line;
    libraries.emplace(path.filename(), path);
  }
  return libraries;
}

std::string what_is_missing_for(const Path& file) {
  for (const std::string& line : split(loader_listing(file, ""), "\t\n")) {
    for (const char* words : {"not found", "error while loading"}) {
      if (line.find(words) != std::string::npos) return line;
    }
  }
  return "";
}

}  // namespace sheaf::run

// NOLINTEND(concurrency-mt-unsafe)
