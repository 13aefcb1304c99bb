// The way to a file: its links and its folders. A failure is thrown.
#pragma once

#include <cstdint>
#include <filesystem>

#include "collective/comm.h"

namespace sheaf::checkpoint {

using Path = std::filesystem::path;

inline std::string quote(const Path& path) { return "'" + path.native() + "'"; }

// These throw errno's message.
[[noreturn]] void fail_to(const char* verb, const Path& path);
void must_for(const char* verb, const Path& path, bool succeeded);

[[noreturn]] void throw_torn(const Path& path);

// For a step that may fail without harm, as on a survivor's disk that has gone read-only.
template <class Step>
bool try_on_disk(Step step) {
  try {
    step();
    return true;
  } catch (const mpi::Failure& failure) {
    if (failure.status != SHEAF_ERR_DEVICE) throw;
    return false;
  }
}

Path folder_of(const Path& file);
// A dangling link is there too.
bool is_there(const Path& path);
bool is_folder(const Path& path);
// The same path with no link in it, even where a link leads to nothing.
Path follow_links(const Path& path);

// Each is 0 if it is not known.
struct FolderModes {
  uint32_t own = 0;    // of the file's folder
  uint32_t above = 0;  // what all the folders above that allow
};

// These take a path that has no links.
FolderModes modes_of_folders(const Path& file);
void make_folders_for(const Path& file, FolderModes modes);

void sync_folder_of(const Path& file);

}  // namespace sheaf::checkpoint
