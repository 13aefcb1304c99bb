// A job may be killed between any two steps here. No parity is replaced until every rank has its
// successor on the disk, and until the last has been renamed, those count as parity too.
#include <fcntl.h>
#include <unistd.h>

#include "commands.h"
#include "examined.h"
#include "scan.h"

namespace sheaf::checkpoint {
namespace {

using std::to_string;

// A rank's file or folder. Each is read twice: a write through a mapping need not change a file's
// times, but if both readings have one checksum, it held those bytes at the moment between them.
class Source {
 public:
  explicit Source(const Names& names) {
    names.require_usable();
    if (is_folder(names.target)) {
      scan_.emplace(names.target);
      folder_.emplace(names.target, scan_->manifest);
    } else if (!file_.emplace(names.data).exists()) {
      throw mpi::Failure(SHEAF_ERR_INVALID_ARG, "there is no file or folder " + quote(names.data));
    }
    if (names.target != names.data &&
        faccessat(AT_FDCWD, folder_of(names.target).c_str(), W_OK, AT_EACCESS) != 0)
      fail_to("prepare for a restore, which would write in", folder_of(names.target));
    attributes_ = {file_ ? file_->permissions() : 0, modes_of_folders(names.target), !file_};
  }

  const Attributes& attributes() const { return attributes_; }
  const sheaf_mpi_buffer_t* buffer() const { return file_ ? file_->buffer() : folder_->buffer(); }
  const Manifest* manifest() const { return file_ ? nullptr : scan_->manifest.get(); }
  mpi::Outcome account() const { return file_ ? mpi::Outcome() : folder_->outcome(); }

  // A folder's other reading comes before the coding, which checks each file against it.
  void read_before() {
    if (scan_) read_checksums(scan_->root, scan_->manifest);
  }
  // A file's comes after.
  const sheaf_mpi_buffer_t* to_read_after() const { return file_ ? file_->buffer() : nullptr; }

  void require_unchanged(bool second_reading_differs) const {
    if (scan_) return scan_->require_unchanged();
    if (second_reading_differs || !file_->is_unchanged_at(file_->path())) throw_torn(file_->path());
  }
  // The application may not have, and parity of bytes that a crash takes back is of no use.
  void sync() const { file_ ? file_->sync() : sync_tree(scan_->root); }

 private:
  std::optional<InputFile> file_;
  std::optional<Scan> scan_;
  std::optional<FolderReader> folder_;
  Attributes attributes_{};
};

// Collective. False too if the files are another job's, or another release's.
template <class Question>
bool holds_for_restore(const Job& job, Question question) {
  try {
    const Examined found(job);
    return found.verdict != SHEAF_ERR_UNRECOVERABLE && question(found);
  } catch (const mpi::Failure&) {
    return false;
  }
}

// Halfway through a move, some ranks' names hold other ranks' data, or stale data.
void require_no_unfinished_move(const Job& job) {
  const bool was_stopped =
      is_there(job.names.rebuilt_data) || is_there(numbered(job.names.target, kSentData, 1));
  if (job.comm.first_where(was_stopped) == job.comm.size()) return;
  if (!holds_for_restore(job, [](const Examined& found) { return found.has_any_moved(); })) return;
  throw mpi::Failure(SHEAF_ERR_INVALID_ARG,
                     "a restore was stopped while it moved data between ranks; run restore first");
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
  const bool is_in_use = job.comm.first_where(pending != 0) != job.comm.size() &&
                         holds_for_restore(job, [](const Examined& found) {
                           return found.new_parity().owner != kNoRank;
                         });
  job.comm.together([&] {
    if (was_begun || is_in_use) rename_durably(job.names.new_parity, job.names.parity);
    for (const Path& part : job.names.unfinished()) remove_tree(part);
  });
}

void require_parity_to_fit(const Job& job, const Source& source, const HeldHeader& parity) {
  sheaf_mpi_survey_t* made = nullptr;
  job.must(sheaf_mpi_examine(job.comm.get(), nullptr, source.to_read_after(), parity.buffer(), 1,
                             &made));
  const Survey survey(made, sheaf_mpi_survey_destroy);
  sheaf_mpi_findings_t findings{};
  findings.size = sizeof findings;
  sheaf_mpi_survey_describe(made, &findings);
  const unsigned condition = findings.conditions[job.comm.rank()];
  job.comm.together([&] { source.require_unchanged((condition & SHEAF_MPI_DATA_LOST) != 0); });
  job.comm.together([&] {
    if ((condition & SHEAF_MPI_PARITY_LOST) != 0)
      throw mpi::Failure(SHEAF_ERR_CORRUPT, quote(job.names.new_parity) + " does not read back");
  });
}

void write_new_parity(const Job& job, sheaf_mpi_groups_t* groups, Source& source) {
  uint64_t parity_bytes = 0;
  job.must(sheaf_mpi_parity_size(groups, source.buffer()->bytes, &parity_bytes));
  std::optional<OutputFile> parity;
  job.comm.together([&] { parity.emplace(job.names.new_parity, parity_bytes); });
  job.comm.together([&] { source.read_before(); });
  HeldHeader held(*parity);
  const sheaf_status_t status =
      sheaf_mpi_protect(groups, source.buffer(), source.attributes().encode(), held.buffer());
  job.must(status, {source.account()});
  require_parity_to_fit(job, source, held);
  job.comm.together([&] {
    if (source.manifest() != nullptr)
      write_trailer(parity->path(), parity_bytes, *source.manifest());
    held.release();
    source.sync();
    parity->finish(kParityPermissions);
  });
  parity->keep();
}

}  // namespace

void protect(const Job& job) {
  sheaf_mpi_groups_t* made = nullptr;
  job.must(sheaf_mpi_groups_create(job.comm.get(), &job.params, &made));
  const std::unique_ptr<sheaf_mpi_groups_t, decltype(&sheaf_mpi_groups_destroy)> groups(
      made, sheaf_mpi_groups_destroy);
  sheaf_mpi_placement_t placement{};
  placement.size = sizeof placement;
  job.must(sheaf_mpi_groups_describe(made, &placement));

  require_no_unfinished_move(job);
  std::optional<Source> source;
  job.comm.together([&] { source.emplace(job.names); });
  if (job.comm.first_where(source->attributes().is_folder) != job.comm.size())
    job.must(sheaf_mpi_groups_set_format(made, kFolderFormat));
  job.warn_if_crowded(placement.most_on_one_node, job.params.parity);
  job.require_no_other();
  finish_earlier_protect(job);

  write_new_parity(job, made, *source);
  job.comm.together([&] { rename_durably(job.names.new_parity, job.names.parity); });
  job.say(stdout, "protected " + to_string(job.comm.size()) + " ranks in " +
                      to_string(placement.n_groups) +
                      (placement.n_groups == 1 ? " group" : " groups") + ", with parity " +
                      to_string(job.params.parity));
}

}  // namespace sheaf::checkpoint
