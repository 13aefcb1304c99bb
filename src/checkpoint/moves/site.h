// What lies under one rank's names, as this rank sees them. Any of it may be another rank's.
#pragma once

#include <deque>
#include <set>

#include "checkpoint/files/contents.h"
#include "checkpoint/files/parity_file.h"
#include "checkpoint/parity/search.h"
#include "discovery.h"

namespace sheaf::checkpoint {

// The kind of name under which something lies.
enum class Role { kHome, kSent, kKept };

struct FoundParity : ParityFile {
  FoundParity(const Path& path, Role role) : ParityFile(path), role(role) {}

  bool is_of(uint64_t run) const { return header && header->run == run; }

  const Role role;
  const std::optional<Header> header = read_header().header;
  SharedManifest manifest;
  int owner = kNoRank;  // if the survey finds it sound
};

// One way to read what lies there as a rank's data. Only its checksum tells whether it is.
struct Copy : ContentReader {
  Copy(const Path& root, const SharedManifest& manifest, const Path& home, Role role)
      : ContentReader(root, manifest, role == Role::kHome ? Path() : home),
        home(home),
        role(role) {}

  const Path home;
  const Role role;
  int owner = kNoRank;
};

struct Site : FoundNames {
  // Throws if something there cannot be opened. It has the copies that its parities list.
  explicit Site(FoundNames found);

  bool has_anything() const;
  // Adds the copies that cost more to find: what a restore has replaced, and what no parity here
  // lists, as each of the format versions in that mask would. Returns whether there are any.
  bool look_closer(unsigned versions);

  // Names::parity and Names::new_parity, whether they exist or not, and then the others.
  std::deque<FoundParity> parities;
  std::deque<Copy> copies;
  std::set<Path> work_stems{names.target};

 private:
  void add_parity(const Path& path, Role role);
  void add_copy(const Path& root, const SharedManifest& manifest, Role role);
  void add_unlisted(const Path& root, Role role, unsigned versions);
};

}  // namespace sheaf::checkpoint
