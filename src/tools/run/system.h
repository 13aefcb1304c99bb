// The environment, the search path and the loader, as sheaf_run needs them. There is one thread.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace sheaf::run {

using Path = std::filesystem::path;
using Libraries = std::map<std::string, Path>;  // by name

bool is_set(const std::string& name);
// Empty if it is unset.
std::string variable(const std::string& name);
void set_variable(const std::string& name, const std::string& value);
void set_default(const std::string& name, const std::string& value);

// For an MPI's switch, which may be a number or a word such as "true".
bool means_yes(const std::string& value);

// Leaves out empty parts.
std::vector<std::string> split(const std::string& list, const char* separators);

bool is_file(const Path& path);
// The folder of the file that `path` leads to. Empty if there is none.
Path real_folder(const Path& path);

// In any of the folders where a prefix keeps its libraries. Empty if there is none.
Path find_library_under(const Path& prefix, const std::string& name);
// Throws the cause that errno has.
[[noreturn]] void fail_to_make(const Path& path);

// As the shell would find it. Empty if there is none.
Path find_program(const std::string& name);

// The libraries that a program or library loads at its start, by name, with `preload` among them if
// the loader finds that. None of its code runs. Empty for a script.
Libraries libraries_of(const Path& file, const std::string& preload = "");

// The loader's complaint about a library or a version that `file` needs. Empty if there is none.
std::string what_is_missing_for(const Path& file);

}  // namespace sheaf::run
