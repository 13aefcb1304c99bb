#include "names.h"

#include <sys/stat.h>

#include <cinttypes>
#include <climits>
#include <optional>

#include "checkpoint/files/patterns.h"
#include "checkpoint/parity/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

// A name that would be too long is cut, at a whole character, and gains a checksum of all of it.
Path with_suffix(const Path& file, const std::string& suffix) {
  const std::string name = file.filename();
  if (name.size() + suffix.size() <= NAME_MAX) return file.native() + suffix;
  size_t kept = 200;
  while (kept > 197 && (name[kept] & 0xC0) == 0x80) --kept;
  char checksum[18];
  std::snprintf(checksum, sizeof checksum, "~%016" PRIx64, checksum_of(name));
  return file.parent_path() / (name.substr(0, kept) + checksum + suffix);
}

// A folder's parity lies beside it, so the name must end in the folder's own.
Path with_last_name(Path path) {
  while (path.has_relative_path() && path.has_parent_path() &&
         (path.filename().empty() || path.filename() == ".")) {
    path = path.parent_path();
  }
  if (path.filename() != "." && path.filename() != "..") return path;
  std::error_code error;
  const Path whole = canonical(path, error);
  errno = error.value();
  must_for("follow", path, !error);
  return whole;
}

template <class Name>
std::vector<Path> until_gap(Name name) {
  std::vector<Path> all;
  for (Path next; is_there(next = name(static_cast<int>(all.size()) + 1));) all.push_back(next);
  return all;
}

}  // namespace

Path data_part(const Path& work_stem) { return with_suffix(work_stem, ".sheaf-data-part"); }

Path numbered(const Path& path, const char* suffix, int number) {
  return with_suffix(path, suffix + std::to_string(number));
}

std::vector<Path> all_numbered(const Path& path, const char* suffix) {
  return until_gap([&](int number) { return numbered(path, suffix, number); });
}

Path first_free(const Path& path, const char* suffix) {
  return numbered(path, suffix, static_cast<int>(all_numbered(path, suffix).size()) + 1);
}

Names::Names(const Naming& naming, int rank)
    : set(naming.is_set ? make_absolute(put_rank_in(naming.pattern, rank)) : Path()),
      stem(naming.is_set ? with_suffix(set, ".rank" + std::to_string(rank))
                         : with_last_name(put_rank_in(naming.pattern, rank))),
      target(naming.is_set ? stem : with_last_name(follow_links(stem))),
      parity(with_suffix(stem, ".sheaf")),
      new_parity(with_suffix(stem, ".sheaf-new")),
      parity_part(with_suffix(stem, ".sheaf-part")) {}

Path Names::home_of(const Manifest& manifest) const {
  if (set.empty()) return target;
  Path root = set.parent_path();
  for (uint32_t level = 0; level < manifest.origin().levels_up && root.has_relative_path(); ++level)
    root = root.parent_path();
  return root;
}

Path Names::work_stem(const Manifest& manifest) const {
  size_t first = 0;
  while (first < manifest.size() && manifest[first].is_way()) ++first;
  if (set.empty() || first == manifest.size()) return target;
  const Path folder = (home_of(manifest) / manifest.path_of(first)).parent_path();
  return mount_of(folder) == mount_of(set.parent_path()) ? stem : folder / stem.filename();
}

Path Names::aside_stem(const Manifest& manifest) const {
  return set.empty() ? target : work_stem(manifest).replace_filename(set.filename());
}

Path Names::kept_parity(int number) const {
  return with_suffix(stem, kReplaced + std::to_string(number) + ".sheaf");
}

std::vector<Path> Names::sent_parities() const { return all_numbered(stem, kSentParity); }

std::vector<Path> Names::kept_parities() const {
  return until_gap([this](int number) { return kept_parity(number); });
}

void Names::require_usable() const {
  for (const Path& name : {numbered(target, kSentData, 10), kept_parity(10)}) {
    struct stat status {};
    must_for("use the name", name, lstat(name.c_str(), &status) == 0 || errno != ENAMETOOLONG);
  }
  std::error_code ignored;
  const std::string inside = weakly_canonical(absolute(target, ignored), ignored) / "";
  const std::string beside = weakly_canonical(absolute(folder_of(parity), ignored), ignored) / "";
  if (beside.compare(0, inside.size(), inside) == 0)
    refuse("the parity of " + quote(stem) + " would lie inside that folder");
}

Names own_names(const Comm& job, const Naming& naming) {
  std::optional<Names> names;
  job.together([&] { names.emplace(naming, job.rank()); });
  struct Claim {
    uint64_t file;
    int64_t rank;
  };
  const Claim own{identity_of(names->target), job.rank()};
  const std::vector<Claim> claims = job.this_machine().gather(own);
  job.together([&] {
    for (const Claim& other : claims) {
      if (other.file != own.file || other.rank == own.rank) continue;
      throw Failure(SHEAF_ERR_INVALID_ARG, "the pattern gives rank " + std::to_string(other.rank) +
                                               " the same file, " + quote(names->stem) +
                                               "; put %r in it");
    }
  });
  return *names;
}

}  // namespace sheaf::checkpoint
