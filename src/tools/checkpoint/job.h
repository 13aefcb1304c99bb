// One run of sheaf_checkpoint, and how its ranks report.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "names.h"

namespace sheaf::checkpoint {

struct Job {
  // Collective. Rank 0 says each rank's lines.
  void say_for_each(const std::vector<std::string>& lines) const;
  void warn_if_crowded(size_t most_on_one_node, unsigned parity) const;
  // Collective. Throws if a process that is still running is writing any rank's files.
  void require_no_other() const;
  // Collective. Throws libsheaf_mpi's failure, or any rank's own account of it, which says more.
  void must(sheaf_status_t status, std::initializer_list<mpi::Outcome> accounts = {}) const;

  const mpi::Comm& comm;
  std::string pattern;
  Names names;
  sheaf_mpi_params_t params;
  // Prints on rank 0 alone.
  void (*say)(FILE* stream, const std::string& line);
};

}  // namespace sheaf::checkpoint
