// One run of sheaf_checkpoint.
#pragma once

#include "checkpoint/moves/examined.h"
#include "report.h"

namespace sheaf::checkpoint {

struct Request {
  Naming naming;
  std::vector<std::string> patterns;  // of a set
  sheaf_mpi_params_t params;          // a parity of 0 was not given
  bool has_survive;                   // whether that was given
};

// All is collective.
struct Job {
  Job(const Comm& comm, Request given, Report* report);

  Examined examine() const { return {comm, found, request.params}; }
  // Throws if a process that is still running is writing any rank's files.
  void require_no_other() const;
  // Gives the survey's findings to the report, with its warnings.
  void describe(const Examined& state) const;
  // Why the groups, as they are placed now, do not survive what was asked. Empty if they do.
  std::string weakness(const Examined& state) const;
  // The hashes of all neighbours, sorted.
  std::vector<uint64_t> pool(const std::vector<uint64_t>& hashes) const;

  const Comm& comm;
  const Request request;
  Report& report;
  const Names names;
  const Comm machine;
  const Comm neighbours;  // the ranks that share a set's files. Without a set, this rank alone
  const std::vector<FoundNames> found;
};

}  // namespace sheaf::checkpoint
