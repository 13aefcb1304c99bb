#include "paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <clocale>
#include <cwchar>
#include <cwctype>
#include <deque>

#include "checkpoint/parity/stored_bytes.h"

namespace sheaf::checkpoint {

std::string quote(const Path& path) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);  // NOLINT(misc-*)
  const locale_t before = uselocale(utf8);  // NOLINT(misc-misplaced-const)
  std::string text;
  for (std::string_view rest = path.native(); !rest.empty();) {
    wchar_t character = 0;
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it has a state of its own
    const size_t length = std::mbrtowc(&character, rest.data(), rest.size(), &state);
    const bool is_plain = length <= rest.size() && std::iswprint(character) != 0 &&
                          character != '\'' && character != '\\';
    char escape[5];
    std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<uint8_t>(rest[0]));
    text += is_plain ? rest.substr(0, length) : escape;
    rest.remove_prefix(is_plain ? length : 1);
  }
  uselocale(before);
  return (text == path.native() ? "'" : "$'") + text + "'";
}

void fail_to(const char* verb, const Path& path) {
  const std::string cause = std::generic_category().message(errno);
  throw Failure(SHEAF_ERR_IO, std::string("cannot ") + verb + " " + quote(path) + ": " + cause);
}

void must_for(const char* verb, const Path& path, bool succeeded) {
  if (!succeeded) fail_to(verb, path);
}

void throw_torn(const Path& path) {
  throw Failure(SHEAF_ERR_CORRUPT, quote(path) + " changed while it was being read");
}

void throw_changed(const Path& path) {
  throw Failure(SHEAF_ERR_CORRUPT, quote(path) + " has changed");
}

Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

bool is_there(const Path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

Path make_absolute(const Path& path) {
  std::error_code error;
  Path whole;
  for (const Path& part : absolute(path, error)) {
    if (part == "..") whole = follow_links(whole).lexically_normal().parent_path();
    if (part != ".." && part != "." && !part.empty()) whole /= part;
  }
  errno = error.value();
  must_for("find", path, !error);
  return whole;
}

Path follow_links(const Path& path) {
  constexpr int kMaxLinks = 40;  // as in Linux
  std::deque<Path> parts(path.begin(), path.end());
  Path followed;
  for (int links = 0; !parts.empty();) {
    const Path part = parts.front();
    parts.pop_front();
    if (part.empty()) continue;  // a link's target may end in a slash
    const Path next = followed / part;
    std::error_code is_no_link;
    const Path target = read_symlink(next, is_no_link);
    if (is_no_link) {
      followed = next;
      continue;
    }
    // The kernel has its own rules on whose links may be followed.
    struct stat status {};
    must_for("follow", next, stat(next.c_str(), &status) == 0 || errno != EACCES);
    errno = ELOOP;
    must_for("follow", path, ++links <= kMaxLinks);
    parts.insert(parts.begin(), target.begin(), target.end());
  }
  return followed;
}

// The deepest folder that exists, and the rest.
uint64_t identity_of(const Path& path) {
  std::error_code ignored;
  Path whole = weakly_canonical(absolute(path, ignored), ignored);
  if (whole.empty()) whole = path;
  Path folder = whole.parent_path();
  struct stat status {};
  while (stat(folder.c_str(), &status) != 0 && folder != folder.parent_path())
    folder = folder.parent_path();
  return checksum_of(std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino) +
                     whole.native().substr(folder.native().size()));
}

// A Btrfs subvolume has its parent's mount, but a device of its own.
uint64_t mount_of(const struct statx& folder) {
  return folder.stx_mnt_id << 32 ^ uint64_t { folder.stx_dev_major } << 20 ^ folder.stx_dev_minor;
}

uint64_t mount_of(Path folder) {
  struct statx status {};
  while (statx(AT_FDCWD, folder.c_str(), 0, STATX_MNT_ID, &status) != 0 &&
         folder != folder_of(folder))
    folder = folder_of(folder);
  return mount_of(status);
}

// Some file systems cannot do this, and nor can a user who may not list the folder.
void sync_folder_of(const Path& file) {
  const int folder = open(folder_of(file).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = folder < 0 || fsync(folder) != 0 ? errno : 0;
  if (folder >= 0) close(folder);
  errno = error;
  must_for("sync", folder_of(file),
           error == 0 || error == EINVAL || error == EACCES || error == EROFS);
}

// NFS may report a failure for a rename that it has done.
bool rename_at(int from_folder, const char* from, int to_folder, const char* to) {
  struct stat before {};
  struct stat after {};
  if (fstatat(from_folder, from, &before, AT_SYMLINK_NOFOLLOW) != 0) return false;
  if (renameat(from_folder, from, to_folder, to) == 0) return true;
  const int error = errno;
  const bool is_done =
      fstatat(to_folder, to, &after, AT_SYMLINK_NOFOLLOW) == 0 && after.st_ino == before.st_ino;
  errno = error;
  return is_done;
}

void rename_durably(const Path& from, const Path& to) {
  must_for("replace", to, rename_at(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str()));
  sync_folder_of(to);
}

}  // namespace sheaf::checkpoint
