// Who may use a file or a folder.
#pragma once

#include <cstdint>
#include <string>

#include "descriptor.h"

namespace sheaf::checkpoint {

struct Access {
  static constexpr uint32_t kUnknownGroup = UINT32_MAX;

  // Of an open file, or of a folder that may be open with O_PATH. False on a failure, with errno.
  bool read(const Descriptor& file);
  bool read(const Descriptor& file, const struct stat& status);
  // Gives this access, or where the group or an ACL cannot be set, less: then it returns false.
  bool apply(const Descriptor& file) const;

  // With this group and ACL, and no permission that either of the two withholds from anyone.
  Access within(const Access& other) const;
  Access for_owner_only() const;

  uint32_t mode = 0700;
  uint32_t group = kUnknownGroup;  // and then the ACL is unknown too
  // POSIX ACLs, as Linux keeps them in extended attributes. Empty for none.
  std::string acl{};
  std::string default_acl{};
};

}  // namespace sheaf::checkpoint
