#include "mending.h"

#include <unistd.h>

#include "ways.h"

namespace sheaf::checkpoint {
namespace {

bool is_same_file(const std::optional<struct stat>& a, const std::optional<struct stat>& b) {
  return a && b && a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

// The permissions of a rank's single file are left to the user.
bool is_widened(const Entry& entry, const struct stat& status) {
  return (status.st_mode & ~entry.access.mode & 0777) != 0 &&
         (entry.kind == Kind::kFolder ||
          (entry.kind == Kind::kFile && entry.depth != 0 && status.st_nlink == 1)) &&
         status.st_uid == geteuid();
}

uint64_t hash_of(uint64_t folder, std::string_view name) {
  return XXH3_64bits_withSeed(name.data(), name.size(), folder);
}

bool is_among(const std::vector<uint64_t>& sorted, uint64_t hash) {
  return std::binary_search(sorted.begin(), sorted.end(), hash);
}

void move_entry(Tree& from, Tree& to, size_t index) {
  const Tree::Place source = from.place_to_change(index), target = to.place_to_change(index);
  if (target.at == -1 || !rename_at(source.at, source.name, target.at, target.name))
    fail_to("write", to.path_of(index));
}

bool is_empty_folder(Tree& tree, size_t index) {
  std::vector<std::string> names;
  return tree.folder(index).list(0, &names) == 0 && names.empty();
}

// Whoever narrowed the one would not want the other wider.
void inherit_limits(Tree& replaced, Tree& staged, size_t index, Narrowings* narrowings) {
  const Descriptor file = staged.open(index);
  Access old_access, access;
  if (!access.read(file)) fail_to("examine", staged.path_of(index));
  if (!old_access.read(replaced.open(index))) old_access = {};
  const Access narrowed = access.within(old_access);
  if (narrowed.mode == access.mode) return;
  narrowed.apply(file);
  narrowings->add(replaced.path_of(index));
}

}  // namespace

Differences::Differences(Tree& tree, bool reads_files) : is_missing(tree.size()) {
  Tree originals(tree.root(), tree.manifest());
  for (size_t i = 0; i < tree.size(); ++i) {
    const Entry entry = tree[i];
    if (entry.is_way()) continue;
    const std::optional<struct stat> status = tree.status_of(i);
    if (!status || !tree.has_shape(i, *status)) {
      is_missing[i] = true;
    } else if (entry.kind == Kind::kHardLink) {
      is_missing[i] =
          is_missing[entry.original] ||
          (!is_same_file(status, originals.status_of(entry.original)) && !tree.has_contents(i));
    } else if (entry.is_folder() && reads_files) {
      // It may have been made again.
      is_missing[i] = entry.access.group != Access::kUnknownGroup &&
                      (status->st_gid != entry.access.group ||
                       (entry.access.mode & ~status->st_mode & S_ISGID) != 0);
    } else if (entry.bytes != 0 && reads_files) {
      is_missing[i] = !tree.has_contents(i);
    }
    if (!is_missing[i] && is_widened(entry, *status)) widened.push_back(i);
  }
}

bool narrow(Tree& tree, size_t index) {
  const std::optional<struct stat> status = tree.status_of(index);
  if (!status || !is_widened(tree[index], *status)) return false;
  const auto [at, name] = tree.place_of(index);
  const uint32_t mode = status->st_mode & (tree[index].access.mode | 07000);
  must_for("set the permissions of", tree.path_of(index),
           fchmodat(at, name, mode, AT_SYMLINK_NOFOLLOW) == 0);
  return true;
}

std::vector<uint64_t> hash_paths(const Tree& tree) {
  std::vector<uint64_t> hashes{0};
  for (const Path& part : tree.root().relative_path())
    hashes[0] = hash_of(hashes[0], part.native());
  for (size_t i = 1; i < tree.size(); ++i)
    hashes.push_back(hash_of(hashes[tree.manifest()->parent_of(i)], tree.manifest()->name_of(i)));
  return hashes;
}

Path find_first_addition(Tree& tree, const std::vector<uint64_t>& listed) {
  const std::vector<uint64_t> hashes = hash_paths(tree);
  for (size_t i = 0; i < tree.size(); ++i) {
    std::vector<std::string> names;
    if (tree.manifest()->kind_of(i) == Kind::kFolder)
      tree.folder(i).list(Manifest::kMaxEntries, &names);
    for (const std::string& name : names) {
      if (!is_among(listed, hash_of(hashes[i], name))) return tree.path_of(i) / name;
    }
  }
  return {};
}

void put_in_place(const Plan& plan, const Path& staged_root, const Path& aside_root,
                  Narrowings* narrowings) {
  const Manifest& manifest = *plan.wanted;
  Tree home(plan.home, plan.wanted), staged(staged_root, plan.wanted);
  Tree aside(aside_root, plan.wanted, Tree::MissingFolders::kMake);
  std::vector<bool> is_due = plan.is_missing, has_moved(manifest.size());
  for (size_t i = manifest.size(); i-- > 1;) {
    if (is_due[i]) is_due[manifest.parent_of(i)] = true;
  }
  for (size_t i = 0; i < manifest.size(); ++i) {
    has_moved[i] = i != 0 && has_moved[manifest.parent_of(i)];
    if (!is_due[i] || has_moved[i]) continue;
    const Entry entry = manifest[i];
    if (entry.is_way()) {
      make_way(home, i, narrowings);  // its link's target may have gone with the originals
      continue;
    }
    const std::optional<struct stat> status = home.status_of(i);
    if (!status && errno != ENOENT) fail_to("examine", home.path_of(i));
    const bool is_alike =
        status && (entry.is_folder() ? S_ISDIR(status->st_mode) : S_ISREG(status->st_mode));
    if (is_alike && entry.is_folder() &&
        (plan.merges || manifest.is_set() || is_empty_folder(home, i))) {
      narrow_folder(home.open(i), entry.access, home.path_of(i), narrowings);
      continue;
    }
    if (!plan.is_missing[i]) throw_changed(home.path_of(i));
    if (is_same_file(status, staged.status_of(i))) continue;
    if (is_alike && entry.kind != Kind::kLink) inherit_limits(home, staged, i, narrowings);
    if (status && (entry.is_folder() || !home.has_shape(i, *status) ||
                   (entry.kind != Kind::kLink && !home.has_contents(i))))
      move_entry(home, aside, i);
    move_entry(staged, home, i);
    has_moved[i] = true;
  }
  for (size_t i = 0; i < manifest.size(); ++i) {
    if (!is_due[i] || has_moved[i] || manifest.kind_of(i) != Kind::kFolder) continue;
    const timespec times[] = {{0, UTIME_OMIT}, manifest[i].modified};
    futimens(home.open(i).get(), times);  // another user's folder keeps its own
  }
}

void prune(const Path& root, const SharedManifest& manifest, const std::vector<uint64_t>& spared) {
  Tree tree(root, manifest);
  const std::vector<uint64_t> hashes = hash_paths(tree);
  for (size_t i = tree.size(); i-- > 0;) {
    const Entry entry = tree[i];
    const std::optional<struct stat> status = tree.status_of(i);
    if (!status || entry.is_way() || !tree.has_shape(i, *status) || is_among(spared, hashes[i]))
      continue;
    if (!entry.is_folder() && entry.kind != Kind::kLink && !tree.has_contents(i)) continue;
    const auto [at, name] = tree.place_to_change(i);
    // A folder that is not empty stays.
    if (unlinkat(at, name, entry.is_folder() ? AT_REMOVEDIR : 0) != 0 && errno != ENOTEMPTY &&
        errno != EEXIST && errno != ENOENT)
      fail_to("remove", tree.path_of(i));
  }
}

void set_aside(const Path& root, const SharedManifest& manifest,
               const std::vector<uint64_t>& spared, const Path& aside_root) {
  Tree tree(root, manifest), aside(aside_root, manifest, Tree::MissingFolders::kMake);
  const std::vector<uint64_t> hashes = hash_paths(tree);
  for (size_t i = 0; i < tree.size(); ++i) {
    const std::optional<struct stat> status = tree.status_of(i);
    if (status && !S_ISDIR(status->st_mode) && !tree[i].is_folder() && !is_among(spared, hashes[i]))
      move_entry(tree, aside, i);
  }
}

}  // namespace sheaf::checkpoint
