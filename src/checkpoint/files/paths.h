// Paths, and the messages that name them. A failure is thrown.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>

#include "checkpoint/parity/comm.h"

namespace sheaf::checkpoint {

using Path = std::filesystem::path;

// As the shell would read it back, with whatever a terminal could not show as an escape.
std::string quote(const Path& path);

// These throw errno's message.
[[noreturn]] void fail_to(const char* verb, const Path& path);
void must_for(const char* verb, const Path& path, bool succeeded);

[[noreturn]] void throw_torn(const Path& path);
[[noreturn]] void throw_changed(const Path& path);

Path folder_of(const Path& file);
// From the root, with no `.`, `..` or last slash. Links are followed only to get rid of a `..`.
Path make_absolute(const Path& path);
// A dangling link is there too.
bool is_there(const Path& path);
// The same path with no link in it, even where a link leads to nothing.
Path follow_links(const Path& path);
// On one machine, it is the same for every path to one file, even if that does not exist yet.
uint64_t identity_of(const Path& path);
// The mount on which that folder lies, or would be made.
uint64_t mount_of(Path folder);
uint64_t mount_of(const struct statx& folder);

void sync_folder_of(const Path& file);
// As renameat. On a failure, errno has the cause.
bool rename_at(int from_folder, const char* from, int to_folder, const char* to);
void rename_durably(const Path& from, const Path& to);

}  // namespace sheaf::checkpoint
