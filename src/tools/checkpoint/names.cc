#include "names.h"

namespace sheaf::checkpoint {
namespace {

// The same for every path to one file, even if that does not exist yet: the deepest folder that
// does, and the rest.
std::string identity_of(const Path& file) {
  std::error_code ignored;
  Path whole = weakly_canonical(absolute(file, ignored), ignored);
  if (whole.empty()) whole = file;
  Path folder = whole.parent_path();
  struct stat status {};
  while (stat(folder.c_str(), &status) != 0 && folder != folder.parent_path())
    folder = folder.parent_path();
  return std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino) +
         whole.native().substr(folder.native().size());
}

}  // namespace

Names::Names(const mpi::Comm& job, const std::string& pattern) {
  std::string name = pattern;
  const std::string rank = std::to_string(job.rank());
  for (size_t at = 0; (at = name.find("%r", at)) != std::string::npos; at += rank.size())
    name.replace(at, 2, rank);
  data = name;
  parity = name + ".sheaf";
  new_parity = name + ".sheaf-new";
  rebuilt_data = name + ".sheaf-data-part";
  rebuilt_parity = name + ".sheaf-part";

  struct Claim {
    size_t file;
    int64_t rank;
  };
  const Claim own{std::hash<std::string>{}(identity_of(data)), job.rank()};
  const std::vector<Claim> claims = job.this_machine().gather(own);
  job.together([&] {
    for (const Claim& other : claims) {
      if (other.file != own.file || other.rank == own.rank) continue;
      throw mpi::Failure(SHEAF_ERR_INVALID_ARG, "the pattern gives rank " +
                                                    std::to_string(other.rank) +
                                                    " the same file, '" + name + "'; put %r in it");
    }
  });
}

}  // namespace sheaf::checkpoint
