#include "names.h"

#include <sys/stat.h>

#include <cinttypes>
#include <climits>
#include <optional>

#include "collective/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

// For %r, and for %01r to %09r.
std::string put_rank_in(const std::string& pattern, int rank) {
  const std::string digits = std::to_string(rank);
  std::string name;
  for (const char* at = pattern.c_str(); *at != '\0';) {
    const bool is_plain = at[0] == '%' && at[1] == 'r';
    const bool is_padded =
        at[0] == '%' && at[1] == '0' && at[2] >= '1' && at[2] <= '9' && at[3] == 'r';
    if (is_padded) name.append(std::max<size_t>(at[2] - '0', digits.size()) - digits.size(), '0');
    name += is_plain || is_padded ? digits : std::string(1, *at);
    at += is_padded ? 4 : is_plain ? 2 : 1;
  }
  return name;
}

// A name that would be too long is cut, at a whole character, and gains a checksum of all of it.
Path with_suffix(const Path& file, const std::string& suffix) {
  const std::string name = file.filename();
  if (name.size() + suffix.size() <= NAME_MAX) return file.native() + suffix;
  size_t kept = 200;
  while (kept > 197 && (name[kept] & 0xC0) == 0x80) --kept;
  char checksum[18];
  std::snprintf(checksum, sizeof checksum, "~%016" PRIx64, mpi::checksum_of(name));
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

}  // namespace

bool has_rank_in(const std::string& pattern) { return put_rank_in(pattern, 0) != pattern; }

Path numbered(const Path& path, const char* suffix, int number) {
  return with_suffix(path, suffix + std::to_string(number));
}

Path first_free(const Path& path, const char* suffix) {
  int number = 1;
  while (is_there(numbered(path, suffix, number))) ++number;
  return numbered(path, suffix, number);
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
  return mpi::checksum_of(std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino) +
                          whole.native().substr(folder.native().size()));
}

Names::Names(const std::string& pattern, int rank)
    : data(with_last_name(put_rank_in(pattern, rank))),
      target(with_last_name(follow_links(data))),
      parity(with_suffix(data, ".sheaf")),
      new_parity(with_suffix(data, ".sheaf-new")),
      rebuilt_data(with_suffix(target, ".sheaf-data-part")),
      rebuilt_parity(with_suffix(data, ".sheaf-part")) {}

void Names::require_usable() const {
  for (const Path& name : {parity, new_parity, rebuilt_data, rebuilt_parity,
                           numbered(target, kSentData, 10), numbered(data, kSentParity, 10)}) {
    struct stat status {};
    must_for("use the name", name, lstat(name.c_str(), &status) == 0 || errno != ENAMETOOLONG);
  }
  std::error_code ignored;
  const std::string inside = weakly_canonical(absolute(target, ignored), ignored) / "";
  const std::string beside = weakly_canonical(absolute(folder_of(parity), ignored), ignored) / "";
  if (is_folder(target) && beside.compare(0, inside.size(), inside) == 0) {
    throw mpi::Failure(SHEAF_ERR_INVALID_ARG,
                       "the parity of " + quote(data) + " would lie inside that folder");
  }
}

Names own_names(const mpi::Comm& job, const std::string& pattern) {
  std::optional<Names> names;
  job.together([&] { names.emplace(pattern, job.rank()); });
  struct Claim {
    uint64_t file;
    int64_t rank;
  };
  const Claim own{identity_of(names->target), job.rank()};
  const std::vector<Claim> claims = job.this_machine().gather(own);
  job.together([&] {
    for (const Claim& other : claims) {
      if (other.file != own.file || other.rank == own.rank) continue;
      throw mpi::Failure(SHEAF_ERR_INVALID_ARG,
                         "the pattern gives rank " + std::to_string(other.rank) +
                             " the same file, " + quote(names->data) + "; put %r in it");
    }
  });
  return *names;
}

}  // namespace sheaf::checkpoint
