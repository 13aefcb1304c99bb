#include "scan.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <cstring>
#include <unordered_map>

#include "checkpoint/parity/stored_bytes.h"
#include "tree.h"

namespace sheaf::checkpoint {
namespace {

using std::to_string;

[[noreturn]] void refuse_size(const Path& root) {
  refuse("the list of what is in " + quote(root) + " takes more than " +
         to_string(Manifest::kMaxBytes >> 20) + " MiB, which is the limit");
}

SharedManifest finish(ManifestBuilder* builder, const Path& root) {
  SharedManifest manifest = builder->finish();
  if (!manifest) refuse(quote(root) + " has too many bytes, or too long a path");
  return manifest;
}

class Scanner {
 public:
  Scanner(const Path& root, uint32_t levels_up, bool finds_hard_links)
      : scan_{root, {}, {}, 0, {}},
        builder_({levels_up, Origin::kNoRank, access_above(root)}),
        finds_hard_links_(finds_hard_links) {}

  Scan run(const Selection* selection) {
    is_set_ = selection != nullptr;
    visit(AT_FDCWD, scan_.root.native(), selection,
          {is_set_ ? 0 : mount_of(folder_of(scan_.root))});
    scan_.listing = finish(&builder_, scan_.root);
    std::sort(inodes_.begin(), inodes_.end());
    for (const auto& [index, inode] : link_targets_) {
      if (std::binary_search(inodes_.begin(), inodes_.end(), inode)) continue;
      if (scan_.n_links_outside++ == 0)
        scan_.first_link_outside = scan_.root / scan_.listing->path_of(index);
    }
    return std::move(scan_);
  }

 private:
  // What an entry takes from its folder.
  struct Context {
    uint64_t mount;
    size_t levels = 0;  // beneath the last way
    bool is_matched = false;
    int rank = Selection::kAnyRank;
  };

  Path here() const {
    Path path;
    for (const std::string* name : way_) path /= *name;
    return path;
  }

  static uint64_t inode_of(const struct statx& status) {
    return status.stx_ino ^ uint64_t { status.stx_dev_major } << 52 ^
           uint64_t { status.stx_dev_minor } << 40;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited
  void visit(int at, const std::string& name, const Selection* selected, Context context) {
    // Beneath a matched folder, only what is marked so is a way.
    const bool is_way =
        selected != nullptr && (selected->is_way || !(selected->is_matched || context.is_matched));
    if (is_set_ && !is_way && is_sheafs_own(at, name)) return;
    if (selected != nullptr && selected->rank != Selection::kAnyRank) context.rank = selected->rank;
    context.is_matched |= !is_set_ || (selected != nullptr && selected->is_matched);

    Entry entry;
    entry.depth = way_.size();
    entry.name = entry.depth == 0 ? "" : name.c_str();
    way_.push_back(&name);
    struct statx status {};
    if (statx(at, name.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_MNT_ID, &status) !=
        0)
      fail_to("examine", here());
    if (!is_way) check(entry, status, &context);
    if (context.is_matched) inodes_.push_back(inode_of(status));
    if (is_set_) scan_.ranks.push_back(context.rank);
    entry.access = {status.stx_mode, status.stx_gid};
    if (!is_way) entry.modified = {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec};
    if (is_way || S_ISDIR(status.stx_mode)) {
      const bool is_linked = entry.depth != 0 && S_ISLNK(status.stx_mode);
      has_linked_way_ |= is_linked;
      entry.kind = !is_way ? Kind::kFolder : is_linked ? Kind::kLinkedWay : Kind::kWay;
      visit_folder(open_folder(at, name.c_str(), O_PATH), &entry, selected, context);
    } else {
      S_ISLNK(status.stx_mode) ? add_link(at, &entry) : add_file(status, &entry);
    }
    way_.pop_back();
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  void visit_folder(const Descriptor& folder, Entry* entry, const Selection* selected,
                    Context context) {
    if (!folder || !entry->access.read(folder)) fail_to("examine", here());
    add(*entry);
    std::vector<std::string> names;
    if (context.is_matched) {
      if ((errno = folder.list(Manifest::kMaxEntries - n_listed_, &names)) != 0)
        fail_to("list", here());
    } else {
      for (const auto& part : selected->parts) names.push_back(part.first);
    }
    if ((n_listed_ += names.size()) > Manifest::kMaxEntries) {
      refuse((is_set_ ? "this node's set" : quote(scan_.root)) + " holds more than " +
             to_string(Manifest::kMaxEntries) + " files, folders and links, which is the limit");
    }
    if (entry->is_way()) context = {mount_of(here()), 0, context.is_matched, context.rank};
    for (const std::string& name : names) {
      const bool is_selected = selected != nullptr && selected->parts.count(name) != 0;
      visit(folder.get(), name, is_selected ? &selected->parts.at(name) : nullptr, context);
    }
  }

  void add_link(int at, Entry* entry) {
    const std::string target = read_link(at, entry->name);
    if (target.empty()) fail_to("read", here());
    struct statx followed {};
    statx(at, entry->name, 0, STATX_INO, &followed);
    link_targets_.emplace_back(n_added_, inode_of(followed));
    entry->kind = Kind::kLink;
    entry->target = target.c_str();
    add(*entry);
  }

  // Through a linked way, even a file with one name may be met twice.
  void add_file(const struct statx& status, Entry* entry) {
    entry->bytes = status.stx_size;
    if (finds_hard_links_ && (status.stx_nlink > 1 || has_linked_way_)) {
      entry->original = originals_.emplace(inode_of(status), n_added_).first->second;
      if (entry->original != n_added_) entry->kind = Kind::kHardLink;
    }
    add(*entry);
  }

  void add(const Entry& entry) {
    builder_.add(entry);
    ++n_added_;
    if (builder_.bytes() > Manifest::kMaxBytes) refuse_size(scan_.root);
  }

  void check(const Entry& entry, const struct statx& status, Context* context) {
    if (entry.depth != 0 && ++context->levels > Manifest::kMaxDepth + (is_set_ ? 1 : 0)) {
      refuse(quote(is_set_ ? here() : scan_.root) + " is more than " +
             to_string(Manifest::kMaxDepth) + " levels deep, which is the limit");
    }
    if (std::strlen(entry.name) > Manifest::kMaxName)
      refuse(quote(here()) + " has a name of more than " + to_string(Manifest::kMaxName) +
             " bytes");
    const bool is_folder = S_ISDIR(status.stx_mode);
    if (!is_folder && !S_ISREG(status.stx_mode) && !S_ISLNK(status.stx_mode))
      refuse(quote(here()) + " is not a regular file, a folder or a link");
    // A restore works in one folder, and no rename crosses from one mount to another.
    if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 ||
        (is_folder && mount_of(status) != context->mount)) {
      refuse(quote(here()) + " is a mount point, which a restore could not replace");
    }
    if (mount_.value_or(context->mount) != context->mount)
      refuse(quote(here()) +
             " is on another mount than the rest; give each mount a set of its own");
    mount_ = context->mount;
  }

  Scan scan_;
  ManifestBuilder builder_;
  const bool finds_hard_links_;
  bool is_set_ = false;
  bool has_linked_way_ = false;
  std::vector<const std::string*> way_;  // from the root's path to the entry in hand
  std::optional<uint64_t> mount_;
  size_t n_listed_ = 0;
  uint32_t n_added_ = 0;
  std::vector<uint64_t> inodes_;
  std::unordered_map<uint64_t, uint32_t> originals_;
  std::vector<std::pair<uint32_t, uint64_t>> link_targets_;
};

}  // namespace

Selection& Selection::at(const Path& path) {
  Selection* found = this;
  for (const Path& part : path.relative_path()) found = &found->parts[part];
  return *found;
}

Scan Scan::of_root(const Path& root, bool finds_hard_links) {
  return Scanner(root, 0, finds_hard_links).run(nullptr);
}

// The root is the deepest folder that holds all, so a set may come back under another path.
Scan Scan::of_set(Selection selection, const Path& folder_of_name) {
  Selection* root = &selection;
  root->is_way = true;
  for (const Path& part : folder_of_name.relative_path())
    (root = &root->parts[part])->is_way = true;
  Path path = "/";
  auto rest = ++folder_of_name.begin();
  for (root = &selection;
       rest != folder_of_name.end() && !root->is_matched && root->parts.size() == 1;) {
    root = &root->parts.begin()->second;
    path /= *rest++;
  }
  const auto levels_up = static_cast<uint32_t>(std::distance(rest, folder_of_name.end()));
  return Scanner(path, root == &selection ? Origin::kFromTop : levels_up, true).run(root);
}

std::vector<uint64_t> Scan::stamps() const {
  std::vector<uint64_t> stamps(listing->size());
  for (size_t i = 0; i < stamps.size(); ++i) {
    const Entry entry = (*listing)[i];
    const uint64_t fields[] = {checksum_of(entry.name),
                               entry.depth,
                               entry.bytes,
                               entry.access.mode,
                               static_cast<uint64_t>(entry.modified.tv_sec),
                               static_cast<uint64_t>(entry.modified.tv_nsec)};
    stamps[i] = XXH3_64bits(fields, sizeof fields);
  }
  return stamps;
}

void Scan::require_same(const std::vector<uint64_t>& earlier) const {
  const std::vector<uint64_t> now = stamps();
  if (now == earlier) return;
  const auto first = std::mismatch(now.begin(), now.end(), earlier.begin(), earlier.end()).first;
  throw_torn(Tree(root, listing).path_of(first != now.end() ? first - now.begin() : 0));
}

SharedManifest digest(const Path& root, const SharedManifest& listing, const Origin& origin,
                      const std::vector<bool>& wanted, uint32_t version) {
  Tree tree(root, listing);
  ManifestBuilder builder(origin, version);
  std::vector<uint32_t> new_index(tree.size());
  for (uint32_t i = 0, n_added = 0; i < tree.size(); ++i) {
    if (!wanted.empty() && !wanted[i]) continue;
    Entry entry = tree[i];
    if (entry.kind == Kind::kFile) tree.digest(i, version >= 3, &entry);
    entry.original = new_index[entry.original];
    builder.add(std::move(entry));
    new_index[i] = n_added++;
    if (builder.bytes() > Manifest::kMaxBytes) refuse_size(root);
  }
  return finish(&builder, root);
}

bool is_sheafs_own(int at, const std::string& name) {
  const auto matches = [&](const char* pattern) {
    return fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0;
  };
  if (name.find(".replaced-") != std::string::npos && matches("*.replaced-+([0-9])"))
    return static_cast<bool>(open_folder(at, name.c_str(), O_PATH | O_NOFOLLOW));
  if (name.find(".sheaf") == std::string::npos) return false;
  char start[9] = "";
  if (matches("*.sheaf")) open_to_read(at, name.c_str(), O_NOFOLLOW).read(0, start, 8);
  return std::strcmp(start, "SHEAFPAR") == 0 || matches("*.rank+([0-9]).sheaf") ||
         matches("*.sheaf-@(new|?(data-)@(part|sent-+([0-9])))");
}

std::vector<Access> access_above(const Path& path) {
  std::vector<Access> above;
  for (Path folder = follow_links(make_absolute(path)).lexically_normal();
       folder.has_relative_path();) {
    folder = folder.parent_path();
    Access& access = above.emplace_back();
    if (!access.read(open_folder(AT_FDCWD, folder.c_str(), O_PATH))) access = {};
  }
  return above;
}

}  // namespace sheaf::checkpoint
