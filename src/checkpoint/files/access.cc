#include "access.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>

namespace sheaf::checkpoint {
namespace {

constexpr char kAcl[] = "system.posix_acl_access";
constexpr char kDefaultAcl[] = "system.posix_acl_default";

bool means_no_acl(int error) { return error == ENODATA || error == ENOTSUP; }

bool read_acl(const Descriptor& file, const char* name, std::string* acl) {
  const auto get = [&] {
    const ssize_t size = fgetxattr(file.get(), name, acl->data(), acl->size());
    if (size >= 0 || errno != EBADF) return size;
    const std::string path = "/proc/self/fd/" + std::to_string(file.get());  // it has O_PATH
    return getxattr(path.c_str(), name, acl->data(), acl->size());
  };
  acl->clear();
  const ssize_t size = get();
  if (size < 0) return means_no_acl(errno);
  acl->resize(size);
  return get() == size;
}

// What is new may have inherited an ACL, so having none must be set too.
bool write_acl(const Descriptor& file, const char* name, const std::string& acl) {
  if (!acl.empty() && fsetxattr(file.get(), name, acl.data(), acl.size(), 0) == 0) return true;
  return (fremovexattr(file.get(), name) == 0 || means_no_acl(errno)) && acl.empty();
}

// Under another group, members and others may change places, so each keeps only what both had.
uint32_t for_any_group(uint32_t mode) {
  const uint32_t common = mode >> 3 & mode & 07;
  return (mode & 01700) | common << 3 | common;
}

}  // namespace

bool Access::read(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && read(file, status);
}

bool Access::read(const Descriptor& file, const struct stat& status) {
  mode = status.st_mode & 07777;
  group = status.st_gid;
  return read_acl(file, kAcl, &acl) &&
         (!S_ISDIR(status.st_mode) || read_acl(file, kDefaultAcl, &default_acl));
}

Access Access::for_owner_only() const { return {mode & ~uint32_t{077}, group, {}, default_acl}; }

Access Access::within(const Access& other) const {
  Access both = *this;
  both.mode &= other.mode | 07000;
  if (group == kUnknownGroup) return both;
  if (acl != other.acl || (!acl.empty() && group != other.group)) return both.for_owner_only();
  if (group != other.group) both.mode = for_any_group(both.mode) | (mode & S_ISGID);
  return both;
}

bool Access::apply(const Descriptor& file) const {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return false;
  const bool has_group =
      group != kUnknownGroup && (status.st_gid == group || fchown(file.get(), -1, group) == 0);
  const bool has_acl = write_acl(file, kAcl, has_group ? acl : "") && (has_group || acl.empty());
  const bool has_default =
      !S_ISDIR(status.st_mode) || write_acl(file, kDefaultAcl, has_group ? default_acl : "");
  uint32_t given = has_group ? mode : for_any_group(mode);
  if (!has_acl || group == kUnknownGroup) given &= ~uint32_t{077};
  const bool is_set = fchmod(file.get(), given) == 0;
  return is_set && given == mode && has_acl && has_default;
}

}  // namespace sheaf::checkpoint
