#include "staging.h"

#include <unistd.h>

namespace sheaf::checkpoint {

Staging::Staging(const Path& root, const SharedManifest& manifest, const Plan& plan,
                 Narrowings* narrowings)
    : Stream(manifest->data_bytes(), quote(root)),
      ContentCursor(manifest),
      plan_(plan),
      narrowings_(*narrowings),
      tree_(root, plan.wanted, Tree::MissingFolders::kMake),
      reader_(root, manifest, plan.home) {
  if (tree_[0].is_folder()) must_for("make", root, mkdir(root.c_str(), S_IRWXU) == 0);
}

Staging::~Staging() {
  Outcome().attempt([&] { remove_tree(tree_.root()); });
}

void Staging::begin_file(size_t index, const Entry& entry) {
  if (!plan_.is_missing[index]) return;
  const auto [at, name] = tree_.place_of(index);
  if (at != -1) file_ = create_new(at, name);
  if (!file_ || (entry.bytes != 0 && ftruncate(file_.get(), static_cast<off_t>(entry.bytes)) != 0))
    fail_to("write", tree_.path_of(index));
}

void Staging::end_file(size_t index, const Entry&, int error) {
  if ((errno = error) != 0) fail_to("write", tree_.path_of(index));
  if (file_) set_attributes(index, std::exchange(file_, Descriptor()));
}

void Staging::set_attributes(size_t index, const Descriptor& file) {
  const Entry entry = tree_[index];
  const Access access = plan_.is_exposed ? entry.access.for_owner_only() : entry.access;
  const timespec times[] = {{0, UTIME_OMIT}, entry.modified};
  must_for("set the time of", tree_.root(), file && futimens(file.get(), times) == 0);
  if (!access.apply(file) || access.mode != entry.access.mode)
    narrowings_.add(Tree(plan_.home, plan_.wanted).path_of(index));
}

void Staging::make(size_t index, const Entry& entry, Tree* home) {
  bool is_made = true;
  if (entry.kind == Kind::kFile && entry.bytes == 0) {
    begin_file(index, entry);
    end_file(index, entry, 0);
  } else if (entry.kind == Kind::kFolder) {
    is_made = static_cast<bool>(tree_.folder(index));
  } else if (entry.kind == Kind::kLink) {
    const auto [at, name] = tree_.place_of(index);
    const timespec times[] = {{0, UTIME_OMIT}, entry.modified};
    is_made = symlinkat(entry.target, at, name) == 0 &&
              utimensat(at, name, times, AT_SYMLINK_NOFOLLOW) == 0;
  } else if (entry.kind == Kind::kHardLink ||
             (entry.kind == Kind::kFile && !tree_.status_of(index))) {
    // A file that no stream has brought has lost only its first name.
    const bool is_staged = entry.kind == Kind::kHardLink && plan_.is_missing[entry.original];
    Tree staged(tree_.root(), plan_.wanted);
    const Tree::Place from = is_staged ? staged.place_of(entry.original)
                                       : home->place_of(home->surviving_name(
                                             entry.kind == Kind::kFile ? index : entry.original));
    const Tree::Place to = tree_.place_of(index);
    is_made = linkat(from.at, from.name, to.at, to.name, 0) == 0;
  }
  if (!is_made) fail_to("make", tree_.path_of(index));
}

void Staging::finish() {
  Tree home(plan_.home, plan_.wanted);
  for (size_t i = 0; i < tree_.size(); ++i) {
    if (plan_.is_missing[i]) make(i, tree_[i], &home);
  }
  // From the leaves up, since a folder's own mode may shut its owner out.
  for (size_t i = tree_.size(); i-- > 0;) {
    if (plan_.is_missing[i] && plan_.wanted->kind_of(i) == Kind::kFolder)
      set_attributes(i, tree_.open(i));
  }
  if (is_there(tree_.root())) sync_tree(tree_.root());
}

}  // namespace sheaf::checkpoint
