#include "job.h"

namespace sheaf::checkpoint {

Job::Job(const Comm& comm, Request given, Report* report)
    : comm(comm),
      request(std::move(given)),
      report(*report),
      names(own_names(comm, request.naming)),
      machine(comm.this_machine()),
      neighbours(machine.split_by(names.set.empty() ? comm.rank() : identity_of(names.set))),
      found(discover(comm, machine, request.naming, names)) {}

void Job::require_no_other() const {
  comm.together([&] {
    for (const Path& part : {names.new_parity, names.parity_part}) require_unused(part);
  });
}

void Job::describe(const Examined& state) const {
  const Survey& survey = *state.survey;
  report.set("data_lost", survey.ranks_with(SHEAF_MPI_DATA_LOST));
  report.set("parity_lost", survey.ranks_with(SHEAF_MPI_PARITY_LOST));
  report.set("data_moved", survey.ranks_with(SHEAF_MPI_DATA_MOVED));
  report.set("parity_moved", survey.ranks_with(SHEAF_MPI_PARITY_MOVED));
  if (!survey.is_recoverable()) return;
  report.set("run", std::to_string(state.header().run));
  report.set("nodes_survived", survey.nodes_survived());
  if (state.has_later_run())
    report.warn("too little is left of the latest protect, so this is an earlier one");
  if (survey.has_rival()) {
    report.warn(
        "another protect could be restored too. The two shared no node, so only their "
        "clocks say that this one is the later");
  }
}

std::string Job::weakness(const Examined& state) const {
  Tolerance asked = state.header().asked;
  if (request.params.parity != 0) asked.losses = request.params.parity;
  if (request.has_survive) asked.of_nodes = request.params.survive == SHEAF_MPI_SURVIVE_NODES;
  const uint64_t losses = comm.reduce(asked.losses, MPI_MAX);
  const uint64_t parity = comm.reduce(state.header().parity, MPI_MIN);
  const bool of_nodes = comm.any(asked.of_nodes);
  if ((of_nodes ? state.survey->nodes_survived() : parity) >= losses) return "";
  const size_t together = state.survey->max_on_one_node();
  return (of_nodes && together > 1
              ? std::to_string(together) + " ranks of a group are on one node, and parity "
              : "parity ") +
         std::to_string(parity) + " does not survive the loss of " +
         count_of(losses, of_nodes ? "node" : "rank") + "; run protect again";
}

std::vector<uint64_t> Job::pool(const std::vector<uint64_t>& hashes) const {
  std::vector<uint64_t> all;
  neighbours.share(as_bytes(hashes), [&](int, const std::string& bytes) {
    const std::vector<uint64_t> more = from_bytes<uint64_t>(bytes);
    all.insert(all.end(), more.begin(), more.end());
  });
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace sheaf::checkpoint
