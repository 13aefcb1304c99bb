// A job may be killed between any two steps here. No parity is replaced until every rank has its
// successor on the disk, and until the last has been renamed, those count as parity too.
#include "commands.h"

#include <algorithm>
#include <memory>
#include <optional>

namespace sheaf::checkpoint {
namespace {

using std::to_string;

// Parity holds something of the other ranks' files, whatever their permissions are.
constexpr uint32_t kParityPermissions = 0600;

void must(sheaf_status_t status) {
  if (status != SHEAF_OK) throw mpi::Failure(status, sheaf_mpi_last_error());
}

// 0 if it is missing, or cannot be read.
uint64_t run_of(const InputFile& parity) {
  uint64_t run = 0;
  sheaf_mpi_parity_run(parity.buffer(), &run);
  return run;
}

class Examined {
 public:
  explicit Examined(const Job& job) {
    job.comm.together([&] {
      data_.emplace(job.names.data);
      parities_[0].emplace(job.names.parity);
      parities_[1].emplace(job.names.new_parity);
    });
    const sheaf_mpi_buffer_t offered[] = {*parities_[0]->buffer(), *parities_[1]->buffer()};
    sheaf_mpi_survey_t* made = nullptr;
    must(sheaf_mpi_examine(job.comm.get(), &job.params, data_->exists() ? data_->buffer() : nullptr,
                           offered, 2, &made));
    survey.reset(made);
    findings.size = sizeof findings;
    verdict = sheaf_mpi_survey_describe(made, &findings);
  }

  const sheaf_mpi_buffer_t* data() const { return data_->buffer(); }
  const sheaf_mpi_buffer_t* parity() const { return parities_[findings.which_parity]->buffer(); }
  bool has_lost(int rank, unsigned part) const { return (findings.conditions[rank] & part) != 0; }
  bool uses_new_parity(int rank) const {
    return !has_lost(rank, SHEAF_MPI_PARITY_LOST) && findings.which_parity == 1;
  }

  std::unique_ptr<sheaf_mpi_survey_t, decltype(&sheaf_mpi_survey_destroy)> survey{
      nullptr, sheaf_mpi_survey_destroy};
  sheaf_mpi_findings_t findings{};
  sheaf_status_t verdict;

 private:
  std::optional<InputFile> data_;
  std::optional<InputFile> parities_[2];
};

void require_no_other_job(const Job& job) {
  job.comm.together([&] {
    for (const Path& part : job.names.unfinished()) require_unused(part);
  });
}

// Collective. Whether this rank's new parity is what a restore would use.
bool new_parity_is_in_use(const Job& job) {
  try {
    const Examined found(job);
    return found.verdict != SHEAF_ERR_UNRECOVERABLE && found.uses_new_parity(job.comm.rank());
  } catch (const mpi::Failure&) {
    return false;  // it is another job's, or another release's
  }
}

// What a killed protect has left may be the last complete set. It is if any rank has renamed its
// own.
void finish_earlier_protect(const Job& job) {
  uint64_t current = 0, pending = 0;
  job.comm.together([&] {
    current = run_of(InputFile(job.names.parity));
    pending = run_of(InputFile(job.names.new_parity));
  });
  const std::vector<uint64_t> runs = job.comm.gather(current);
  const bool was_begun =
      pending != 0 && pending != current && std::count(runs.begin(), runs.end(), pending) != 0;
  const bool is_in_use =
      job.comm.first_where(pending != 0) != job.comm.size() && new_parity_is_in_use(job);
  job.comm.together([&] {
    if (was_begun || is_in_use) rename_durably(job.names.new_parity, job.names.parity);
    for (const Path& part : job.names.unfinished()) remove_if_there(part);
  });
}

// Rank 0 says each rank's line, if it has one.
void say_for_each(const Job& job, const std::string& line) {
  const std::vector<char> has_line = job.comm.gather(static_cast<char>(!line.empty()));
  for (int rank = 0; rank < job.comm.size(); ++rank) {
    if (has_line[rank] != 0)
      job.say(stdout, "rank " + to_string(rank) + ": " + job.comm.broadcast(line, rank));
  }
}

// What is said comes before a failure, since it may tell where a file has gone.
void put_in_place(const Job& job, const Examined& found, OutputFile* data, OutputFile* parity) {
  const Names& names = job.names;
  std::string kept;
  mpi::Outcome outcome;
  outcome.attempt([&] {
    if (data != nullptr) {
      const Path aside = set_aside(names.data);
      if (!aside.empty())
        kept = "'" + names.data.native() + "' had changed, and is kept as '" + aside.native() + "'";
      rename_durably(names.rebuilt_data, names.data);
      data->keep();
    }
    if (parity != nullptr) {
      rename_durably(names.rebuilt_parity, names.parity);
      parity->keep();
    } else if (found.uses_new_parity(job.comm.rank())) {
      rename_durably(names.new_parity, names.parity);
    }
  });
  say_for_each(job, kept);
  job.comm.agree(outcome);
  job.comm.together([&] { remove_if_there(names.new_parity); });
}

}  // namespace

void protect(const Job& job) {
  const Names& names = job.names;
  sheaf_mpi_groups_t* made = nullptr;
  must(sheaf_mpi_groups_create(job.comm.get(), &job.params, &made));
  const std::unique_ptr<sheaf_mpi_groups_t, decltype(&sheaf_mpi_groups_destroy)> groups(
      made, sheaf_mpi_groups_destroy);
  sheaf_mpi_placement_t placement{};
  placement.size = sizeof placement;
  must(sheaf_mpi_groups_describe(made, &placement));

  std::optional<InputFile> data;
  job.comm.together([&] {
    if (data.emplace(names.data).exists()) return;
    throw mpi::Failure(SHEAF_ERR_INVALID_ARG, "there is no file '" + names.data.native() + "'");
  });
  if (placement.most_on_one_node > job.params.parity) {
    job.say(stderr, "warning: " + to_string(placement.most_on_one_node) +
                        " ranks of a group are on one node, and parity " +
                        to_string(job.params.parity) + " cannot rebuild them if that node is lost");
  }
  uint64_t parity_bytes = 0;
  must(sheaf_mpi_parity_size(made, data->buffer()->bytes, &parity_bytes));
  require_no_other_job(job);
  finish_earlier_protect(job);

  std::optional<OutputFile> parity;
  job.comm.together([&] { parity.emplace(names.new_parity, parity_bytes); });
  must(sheaf_mpi_protect(made, data->buffer(), data->permissions(), parity->buffer()));
  job.comm.together([&] {
    data->sync();
    data->require_unchanged();
    parity->finish(kParityPermissions);
  });
  parity->keep();
  job.comm.together([&] { rename_durably(names.new_parity, names.parity); });
  job.say(stdout, "protected " + to_string(job.comm.size()) + " ranks in " +
                      to_string(placement.n_groups) +
                      (placement.n_groups == 1 ? " group" : " groups") + ", with parity " +
                      to_string(job.params.parity));
}

void restore(const Job& job) {
  const Names& names = job.names;
  require_no_other_job(job);
  const Examined found(job);
  if (found.verdict != SHEAF_ERR_CORRUPT) must(found.verdict);

  std::optional<OutputFile> data, parity;
  const int rank = job.comm.rank();
  job.comm.together([&] {
    for (const Path& part : {names.rebuilt_data, names.rebuilt_parity}) remove_if_there(part);
    make_folders_for(names.data);
  });
  job.comm.together([&] {
    if (found.has_lost(rank, SHEAF_MPI_DATA_LOST))
      data.emplace(names.rebuilt_data, found.findings.data_bytes);
    // Every rank claims the name, which shows up a file that ranks on two machines share.
    if (found.verdict != SHEAF_OK)
      parity.emplace(names.rebuilt_parity, found.findings.parity_bytes);
  });
  if (!found.has_lost(rank, SHEAF_MPI_PARITY_LOST)) parity.reset();
  must(sheaf_mpi_rebuild(found.survey.get(), data ? data->buffer() : found.data(),
                         parity ? parity->buffer() : found.parity()));
  job.comm.together([&] {
    // Not set-user-ID or set-group-ID, since the file's owner is now whoever runs this.
    if (data) data->finish(found.findings.attributes & 01777);
    if (parity) parity->finish(kParityPermissions);
  });
  put_in_place(job, found, data ? &*data : nullptr, parity ? &*parity : nullptr);

  if (found.verdict == SHEAF_OK) return job.say(stdout, "intact: there is nothing to rebuild");
  for (const auto& [part, what] :
       {std::pair{SHEAF_MPI_DATA_LOST, "file"}, {SHEAF_MPI_PARITY_LOST, "parity"}}) {
    const std::string ranks = mpi::name_ranks(
        job.comm.size(), [&, part = part](int one) { return found.has_lost(one, part); });
    if (!ranks.empty()) job.say(stdout, std::string("rebuilt the ") + what + " of " + ranks);
  }
}

sheaf_status_t verify(const Job& job) {
  const sheaf_status_t verdict = Examined(job).verdict;
  if (verdict == SHEAF_OK) {
    job.say(stdout, "intact: all " + to_string(job.comm.size()) + " ranks are protected");
  } else {
    job.say(stdout, (verdict == SHEAF_ERR_CORRUPT ? "repairable: " : "lost: ") +
                        std::string(sheaf_mpi_last_error()));
  }
  return verdict;
}

}  // namespace sheaf::checkpoint
