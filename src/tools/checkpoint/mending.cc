#include "mending.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "files.h"

namespace sheaf::checkpoint {
namespace {

// The kernel drops a folder's set-group-ID bit for a user outside its group, so that is no blemish.
bool has_mode(const Entry& entry, const struct stat& status) {
  return entry.kind == Kind::kLink || ((entry.mode ^ status.st_mode) & 01777) == 0;
}

// Lets the owner change what is in a folder. If that fails, the change will say why.
void unlock(int at, const char* name, const struct stat& status) {
  if (S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU)
    fchmodat(at, name, (status.st_mode & 07777) | S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

// The root is reached by its path, and any other entry by its name in its folder.
struct Place {
  Place(Tree& tree, size_t index)
      : name(index == 0 ? tree.path_of(0).native() : tree[index].name),
        at(index == 0 ? AT_FDCWD : tree.parent_of(index).get()) {}

  std::string name;
  int at;
};

void unlock(Tree& tree, size_t index, const struct stat& status) {
  const Place place(tree, index);
  unlock(place.at, place.name.c_str(), status);
}

void move_entry(Tree& from, Tree& to, size_t index) {
  const char* name = from[index].name;
  const Descriptor& target = to.parent_of(index);
  if (!target || !rename_at(from.parent_of(index).get(), name, target.get(), name))
    fail_to("write", to.path_of(index));
}

void create_entry(Tree& tree, size_t index) {
  const Entry& entry = tree[index];
  const int at = tree.parent_of(index).get();
  const bool is_made = entry.kind == Kind::kFolder ? mkdirat(at, entry.name, S_IRWXU) == 0
                       : entry.kind == Kind::kLink ? symlinkat(entry.target, at, entry.name) == 0
                                                   : static_cast<bool>(create_new(at, entry.name));
  if (!is_made) fail_to("make", tree.path_of(index));
}

// From the leaves up, since a folder's own mode may shut its owner out.
void set_modes(Tree& tree) {
  for (size_t i = tree.size(); i-- > 0;) {
    const std::optional<struct stat> status = tree.status_of(i);
    if (!status) fail_to("examine", tree.path_of(i));
    // A file's other names may lie outside the folder.
    const bool is_left = tree[i].kind == Kind::kFolder
                             ? (status->st_mode & 07777) == tree[i].mode
                             : has_mode(tree[i], *status) || status->st_nlink > 1;
    if (is_left) continue;
    const Place place(tree, i);
    const Descriptor opened = open_to_read(place.at, place.name.c_str(), O_NOFOLLOW);
    const bool is_set =
        opened ? (errno = opened.set_mode(tree[i].mode)) == 0
               : fchmodat(place.at, place.name.c_str(), tree[i].mode, AT_SYMLINK_NOFOLLOW) == 0;
    if (!is_set) fail_to("set the permissions of", tree.path_of(i));
  }
}

}  // namespace

std::string describe_first_blemish(const Path& root, const SharedManifest& manifest) {
  Tree tree(root, manifest);
  for (size_t i = 0; i < tree.size(); ++i) {
    const std::optional<struct stat> status = tree.status_of(i);
    const char* how = !status                       ? " is missing"
                      : !tree.has_shape(i, *status) ? " has changed"
                      : !has_mode(tree[i], *status) ? " has other permissions"
                                                    : nullptr;
    if (how != nullptr) return quote(tree.path_of(i)) + how;
  }
  return "";
}

Path find_first_addition(const Path& root, const SharedManifest& manifest) {
  Tree tree(root, manifest);
  std::vector<uint32_t> by_folder(tree.size() - 1);
  std::iota(by_folder.begin(), by_folder.end(), 1);
  std::stable_sort(by_folder.begin(), by_folder.end(),
                   [&](uint32_t a, uint32_t b) { return tree[a].parent < tree[b].parent; });
  auto next = by_folder.begin();
  for (size_t i = 0; i < tree.size(); ++i) {
    std::vector<std::string> names;
    if (tree[i].kind != Kind::kFolder || !tree.folder(i)) continue;
    tree.folder(i).list(Manifest::kMostEntries, &names);
    for (const std::string& name : names) {
      const auto wanted = std::pair<size_t, std::string_view>(i, name);
      const auto listed = [&] { return decltype(wanted)(tree[*next].parent, tree[*next].name); };
      while (next != by_folder.end() && listed() < wanted) ++next;
      if (next == by_folder.end() || listed() != wanted) return tree.path_of(i) / name;
    }
  }
  return {};
}

void mend(const Path& root, const SharedManifest& manifest, const Path& rebuilt,
          const Path& aside) {
  Tree tree(root, manifest), rebuilt_files(rebuilt, manifest);
  Tree set_aside(aside, manifest, Tree::MissingFolders::kMake);
  for (size_t i = 0; i < tree.size(); ++i) {
    const std::optional<struct stat> status = tree.status_of(i);
    if (!status && (i == 0 || errno != ENOENT)) fail_to("examine", tree.path_of(i));
    if (status) unlock(tree, i, *status);
    const bool is_rebuilt = !rebuilt.empty() && tree[i].bytes != 0 && rebuilt_files.status_of(i);
    if (status && !is_rebuilt && tree.has_shape(i, *status)) continue;
    if (i == 0 || (tree[i].bytes != 0 && !is_rebuilt)) throw_changed(tree.path_of(i));
    if (status) move_entry(tree, set_aside, i);
    is_rebuilt ? move_entry(rebuilt_files, tree, i) : create_entry(tree, i);
  }
  set_modes(tree);
  sync_tree(root);
}

void prune(const Path& root, const SharedManifest& manifest) {
  Tree tree(root, manifest);
  for (size_t i = 0; i < tree.size(); ++i) {
    const std::optional<struct stat> status = tree.status_of(i);
    if (!status || !tree.has_shape(i, *status)) continue;
    if (tree[i].kind == Kind::kFolder) {
      unlock(tree, i, *status);
    } else if (tree[i].kind == Kind::kLink || tree.has_contents(i)) {
      if (unlinkat(tree.parent_of(i).get(), tree[i].name, 0) != 0)
        fail_to("remove", tree.path_of(i));
    }
  }
  for (size_t i = tree.size(); i-- > 0;) {
    if (tree[i].kind != Kind::kFolder) continue;
    const Place place(tree, i);
    unlinkat(place.at, place.name.c_str(), AT_REMOVEDIR);  // fails for one that is not empty
  }
}

}  // namespace sheaf::checkpoint
