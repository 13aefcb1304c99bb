#include "job.h"

#include "files.h"

namespace sheaf::checkpoint {

using std::to_string;

void Job::say_for_each(const std::vector<std::string>& lines) const {
  std::string text;
  for (const std::string& line : lines)
    text += (text.empty() ? "rank " : "\nrank ") + to_string(comm.rank()) + ": " + line;
  const std::vector<char> has_text = comm.gather(static_cast<char>(!text.empty()));
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (has_text[rank] != 0) say(stdout, comm.broadcast(text, rank));
  }
}

void Job::warn_if_crowded(size_t most_on_one_node, unsigned parity) const {
  if (most_on_one_node <= parity) return;
  say(stderr, "warning: " + to_string(most_on_one_node) +
                  " ranks of a group are on one node, and parity " + to_string(parity) +
                  " cannot rebuild them if that node is lost");
}

void Job::require_no_other() const {
  comm.together([&] {
    for (const Path& part : names.unfinished()) require_unused(part);
  });
}

void Job::must(sheaf_status_t status, std::initializer_list<mpi::Outcome> accounts) const {
  if (status == SHEAF_OK) return;
  const std::string message = sheaf_mpi_last_error();
  for (const mpi::Outcome& account : accounts) comm.agree(account);
  throw mpi::Failure(status, message);
}

}  // namespace sheaf::checkpoint
