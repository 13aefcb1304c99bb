#include "system.h"

#include <dlfcn.h>
#include <strings.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(concurrency-mt-unsafe)

namespace sheaf::run {
namespace {

// The loader of this program, which _r_debug belongs to.
const char* loader() {
  Dl_info info{};
  return dladdr(dlsym(RTLD_DEFAULT, "_r_debug"), &info) != 0 ? info.dli_fname : "ld.so";
}

std::string shell_quoted(const std::string& text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

// What ldd would print. ldd itself is a script, into whose shell `preload` would be loaded.
std::string loader_listing(const Path& file, const std::string& preload) {
  const std::string command = (preload.empty() ? "" : "LD_PRELOAD=" + shell_quoted(preload)) +
                              " LD_TRACE_LOADED_OBJECTS=1 " + shell_quoted(loader()) + " --list " +
                              shell_quoted(file) + " 2>&1";
  // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): every word is quoted
  FILE* output = popen(command.c_str(), "re");
  if (output == nullptr) throw std::system_error(errno, std::system_category(), "popen");
  std::string listing;
  for (int letter = 0; (letter = std::getc(output)) != EOF;) listing += static_cast<char>(letter);
  pclose(output);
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

bool means_yes(const std::string& value) {
  return value.find_first_of("123456789tTyYeE") == 0 || strcasecmp(value.c_str(), "on") == 0;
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
