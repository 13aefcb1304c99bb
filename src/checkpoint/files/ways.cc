#include "ways.h"

#include <unistd.h>

#include "scan.h"

namespace sheaf::checkpoint {
namespace {

// Its owner must be able to restore into it.
Access as_way(Access access) {
  access.mode |= S_IRWXU;
  return access;
}

void make_folder(Tree::Place place, const Path& path, const Access& access,
                 Narrowings* narrowings) {
  if (mkdirat(place.at, place.name, S_IRWXU) != 0) return must_for("make", path, errno == EEXIST);
  if (!as_way(access).apply(open_folder(place.at, place.name))) narrowings->add(path);
  sync_folder_of(path);
}

void make_folders(const Path& deepest, const std::vector<Access>& nearest_first,
                  Narrowings* narrowings) {
  const Path whole = follow_links(make_absolute(deepest)).lexically_normal();
  size_t level = std::distance(whole.begin(), whole.end());
  Path folder;
  for (const Path& part : whole) {
    const Access access = --level < nearest_first.size() ? nearest_first[level] : Access{};
    if (!is_there(folder /= part))
      make_folder({AT_FDCWD, folder.c_str()}, folder, access, narrowings);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
bool holds_no_file(const Descriptor& folder, size_t depth) {
  constexpr size_t kMaxLooked = 8;
  std::vector<std::string> names;
  if (!folder || depth > kMaxLooked || folder.list(kMaxLooked, &names) != 0) return false;
  for (const std::string& name : names) {
    if (!holds_no_file(open_folder(folder.get(), name.c_str()), depth + 1)) return false;
  }
  return names.size() <= kMaxLooked;
}

bool lets_more_through(const Access& present, const Access& listed) {
  return listed.group != Access::kUnknownGroup &&
         (present.mode & ~present.within(listed).mode & (S_IXGRP | S_IXOTH)) != 0;
}

}  // namespace

void make_private_folders(const Path& folder) {
  Narrowings none;
  make_folders(folder, {}, &none);
}

void make_way(Tree& tree, size_t index, Narrowings* narrowings) {
  const Path path = tree.path_of(index);
  if (!tree.status_of(index)) {
    const Path target = follow_links(path).lexically_normal();  // of a link that dangles
    make_private_folders(folder_of(target));
    make_folder({AT_FDCWD, target.c_str()}, target, tree[index].access, narrowings);
  }
  if (!tree.folder(index)) fail_to("use the folder", path);
}

void narrow_folder(const Descriptor& folder, const Access& listed, const Path& path,
                   Narrowings* narrowings) {
  struct stat status {};
  Access present;
  // A sticky folder, such as /tmp, is not this job's to change, even for root.
  if (fstat(folder.get(), &status) != 0 || status.st_uid != geteuid() || !present.read(folder) ||
      (status.st_mode & ~listed.mode & S_ISVTX) != 0 || listed.group == Access::kUnknownGroup) {
    return;
  }
  const bool was_remade = (std::tie(present.group, present.acl, present.default_acl) !=
                               std::tie(listed.group, listed.acl, listed.default_acl) ||
                           (listed.mode & ~present.mode & S_ISGID) != 0) &&
                          holds_no_file(folder, 0);
  Access narrowed = was_remade ? listed : present.within(listed);
  narrowed.mode &= present.mode | 07000;
  if (!was_remade && narrowed.mode == present.mode) return;
  if (!narrowed.apply(folder) || narrowed.mode != listed.mode) narrowings->add(path);
}

bool make_ways(const Path& root, const SharedManifest& manifest, Narrowings* narrowings) {
  const std::vector<Access>& above = manifest->origin().above;
  const bool is_set = manifest->is_set();
  const Path real_root = follow_links(make_absolute(root)).lexically_normal();
  make_folders(folder_of(real_root), above, narrowings);
  if (!is_set && !above.empty()) {
    narrow_folder(open_folder(AT_FDCWD, folder_of(real_root).c_str()), as_way(above[0]),
                  folder_of(root), narrowings);
  }
  bool is_exposed = false, is_closed = false;
  const std::vector<Access> present = access_above(real_root);
  for (size_t level = 0; level < std::max(above.size(), present.size()); ++level) {
    const Access now = level < present.size() ? present[level] : Access{0777, 0};
    is_closed |= (now.mode & (S_IXGRP | S_IXOTH)) == 0;
    is_exposed |= level < above.size() && lets_more_through(now, above[level]);
  }

  Tree tree(real_root, manifest);
  std::vector<bool> holds_files(tree.size());
  for (size_t i = 1; is_set && i < tree.size(); ++i) {
    if (!tree[i].is_way()) holds_files[manifest->parent_of(i)] = true;
  }
  for (size_t i = 0; is_set && i < tree.size(); ++i) {
    const Entry entry = tree[i];
    if (!entry.is_way()) continue;
    make_way(tree, i, narrowings);
    // From `/`, the ways include folders that have little to do with this job.
    if (holds_files[i] || manifest->origin().levels_up != Origin::kFromTop)
      narrow_folder(tree.open(i), as_way(entry.access), tree.path_of(i), narrowings);
    Access now;
    is_exposed |= !now.read(tree.folder(i)) || lets_more_through(now, entry.access);
  }
  return is_exposed && !is_closed;
}

}  // namespace sheaf::checkpoint
