// A job may be killed between any two steps here. What is written goes under names that the next
// run clears away, and nothing else changes until every rank has that checked and on the disk.
#include "commands.h"
#include "mending.h"
#include "sent.h"

namespace sheaf::checkpoint {
namespace {

// Takes the place of parity that cannot be written.
sheaf_mpi_buffer_t nowhere(uint64_t bytes) {
  sheaf_mpi_buffer_t buffer{};
  buffer.size = sizeof buffer;
  buffer.bytes = bytes;
  buffer.write = [](void*, uint64_t, const void*, size_t) { return 0; };
  return buffer;
}

class Restore {
 public:
  explicit Restore(Examined& found)
      : found_(found),
        job_(found.job),
        names_(job_.names),
        attributes_(Attributes::of(found.findings)) {}

  void run() {
    on_own_disk([&] { make_room(); });
    on_own_disk([&] { create_outputs(); });
    if (!is(kParityNotInPlace)) parity_.reset();
    rebuild();
    job_.comm.together([&] { finish_outputs(); });
    on_own_disk([&] { mark_all_as_sent(); });
    with_notes([&] { put_in_place(); });
    with_notes([&] { tidy(); });
    with_notes([&] { mend_blemishes(); });
    report();
  }

 private:
  bool is(unsigned bits) const { return found_.has(job_.comm.rank(), bits); }
  // nullptr for a file, whatever has lain under this rank's name.
  SharedManifest manifest() const {
    return folder_ ? folder_->manifest() : file_ ? nullptr : found_.data().manifest;
  }

  // A survivor that cannot write must not keep the others from their data.
  template <class Step>
  void on_own_disk(Step step) {
    job_.comm.together([&] {
      if (is(kDataNotInPlace | SHEAF_MPI_PARITY_MOVED)) return step();
      on_survivor_.attempt(step);
      if (on_survivor_.status() == SHEAF_ERR_INVALID_ARG)
        throw mpi::Failure(on_survivor_.status(), on_survivor_.message());
    });
  }

  // The notes come before a failure, since they may tell where a file has gone.
  template <class Step>
  void with_notes(Step step) {
    mpi::Outcome outcome;
    outcome.attempt(step);
    job_.say_for_each(std::exchange(notes_, {}));
    job_.comm.agree(outcome);
  }

  void make_room() const {
    for (const Site& site : found_.sites) {
      for (const Path& part : {site.names.rebuilt_data, site.names.rebuilt_parity}) {
        require_unused(part);
        site.rank == job_.comm.rank() ? remove_tree(part)
                                      : void(try_on_disk([&] { remove_tree(part); }));
      }
    }
    make_folders_for(names_.target, attributes_.folders);
    make_folders_for(follow_links(names_.parity.parent_path()) / names_.parity.filename(),
                     attributes_.folders);
  }

  // Without this rank's own parity beside it, a folder may be another rank's or another run's.
  bool repairs_in_place() const {
    if (!attributes_.is_folder || !is(SHEAF_MPI_DATA_LOST) || !is_folder(names_.target) ||
        found_.has(found_.data().owner, SHEAF_MPI_DATA_MOVED)) {
      return false;
    }
    const FoundParity& beside = found_.home().parities.front();
    const uint64_t run = run_of(beside.file);
    return !is(kParityNotInPlace) || (!found_.has_any_moved() && beside.owner == kNoRank &&
                                      (run == 0 || run == found_.findings.run));
  }

  void create_outputs() {
    const sheaf_mpi_findings_t& findings = found_.findings;
    merges_ = repairs_in_place();
    if (is(kDataNotInPlace) && attributes_.is_folder) {
      folder_.emplace(names_.rebuilt_data, findings.data_bytes, merges_ ? names_.target : Path());
    } else if (is(kDataNotInPlace)) {
      file_.emplace(names_.rebuilt_data, findings.data_bytes);
    }
    // Every rank claims the name, which shows up a file that ranks on two machines share.
    if (found_.verdict != SHEAF_OK) parity_.emplace(names_.rebuilt_parity, findings.parity_bytes);
  }

  void rebuild() {
    const sheaf_mpi_buffer_t dropped = nowhere(found_.findings.parity_bytes);
    const sheaf_status_t status =
        sheaf_mpi_rebuild(found_.survey.get(),
                          file_     ? file_->buffer()
                          : folder_ ? folder_->buffer()
                                    : found_.own_data(),
                          parity_                 ? parity_->buffer()
                          : is(kParityNotInPlace) ? &dropped
                                                  : found_.own_parity().file.buffer());
    mpi::Outcome reading, writing = folder_ ? folder_->outcome() : mpi::Outcome();
    for (const Site& site : found_.sites) {
      for (const FoundData& data : site.data) {
        for (const FolderView& view : data.views) {
          if (reading.is_good() && view.reader().manifest() == data.manifest)
            reading = view.reader().outcome();
        }
      }
    }
    // A manifest that is not sound is the mark of a failure elsewhere.
    job_.must(status, {reading, writing.status() != SHEAF_ERR_CORRUPT ? writing : mpi::Outcome()});
  }

  void finish_outputs() {
    // Not set-user-ID or set-group-ID, since the file's owner is now whoever runs this.
    if (file_) file_->finish(attributes_.file & 01777);
    if (folder_)
      merges_ ? sync_tree(names_.rebuilt_data) : mend(names_.rebuilt_data, manifest(), {}, {});
    if (!parity_) return;
    if (manifest()) write_trailer(parity_->path(), found_.findings.parity_bytes, *manifest());
    parity_->finish(kParityPermissions);
  }

  // For what is in nobody's way if it stays.
  template <class Step>
  void try_to_clear(Step step) {
    mpi::Outcome outcome;
    outcome.attempt(step);
    if (!outcome.is_good()) notes_.push_back("a spare copy may stay: " + outcome.message());
  }

  void mark_all_as_sent() {
    for (Site& site : found_.sites) {
      if (&site != &found_.home()) try_to_clear([&] { mark_as_sent(found_, &site); });
    }
    mark_as_sent(found_, &found_.home());
  }

  void keep(const Path& path, const Path& shown, const char* why) {
    const Path aside = set_aside(path, path);
    if (!aside.empty()) notes_.push_back(quote(shown) + why + ", and is kept as " + quote(aside));
  }

  void mend_own_folder(const Path& rebuilt) {
    const Path aside = first_free(names_.target, kReplaced);
    mpi::Outcome outcome;
    outcome.attempt([&] { mend(names_.target, manifest(), rebuilt, aside); });
    if (is_there(aside))
      notes_.push_back("what had changed in " + quote(names_.data) + " is kept in " + quote(aside));
    if (!outcome.is_good()) throw mpi::Failure(outcome.status(), outcome.message());
  }

  // The data goes first, so that a rank's own parity never lies beside another rank's folder.
  void put_in_place() {
    if (merges_) {
      mend_own_folder(names_.rebuilt_data);
    } else if (file_ || folder_) {
      keep(names_.target, names_.data,
           is(SHEAF_MPI_DATA_LOST) ? " had changed" : " was in the way");
      rename_durably(names_.rebuilt_data, names_.target);
      file_ ? file_->keep() : folder_->keep();
    }
    if (!on_survivor_.is_good()) return;
    if (parity_) {
      if (found_.has_any_moved() && run_of(InputFile(names_.parity)) > found_.findings.run)
        keep(names_.parity, names_.parity, " is from a later protect");
      rename_durably(names_.rebuilt_parity, names_.parity);
      parity_->keep();
    } else if (found_.new_parity().is_in_place) {
      on_survivor_.attempt([&] { rename_durably(names_.new_parity, names_.parity); });
    }
  }

  // Every rank has its own by now.
  void tidy() {
    for (const Site& site : found_.sites) {
      try_to_clear([&] { discard_sent(site, &notes_); });
      if (&site == &found_.home() || !found_.has(site.rank, SHEAF_MPI_DATA_LOST)) continue;
      if (!site.data.empty() && is_there(site.names.target))
        notes_.push_back(quote(site.names.data) +
                         " is not as it was protected, and stays on this rank's node");
    }
    if (on_survivor_.is_good()) try_on_disk([&] { remove_if_there(names_.new_parity); });
  }

  void mend_blemishes() {
    if (!manifest()) return;
    const auto blemish = [&] { return describe_first_blemish(names_.target, manifest()); };
    const bool has_blemish = (!folder_ || merges_) && !blemish().empty();
    const uint64_t parity_bytes = found_.findings.parity_bytes;
    const bool lacks_trailer =
        !is(kParityNotInPlace) && !has_trailer(found_.own_parity().file, parity_bytes, *manifest());
    needs_mending_ = has_blemish || lacks_trailer;
    on_survivor_.attempt([&] {
      if (lacks_trailer) write_trailer(names_.parity, parity_bytes, *manifest());
      if (!has_blemish) return;
      mend_own_folder({});
      if (const std::string left = blemish(); !left.empty())
        throw mpi::Failure(SHEAF_ERR_DEVICE,
                           left + ", which stay if it is another user's or has other hard links");
    });
  }

  template <class Predicate>
  void say_done(const std::string& what, Predicate holds) const {
    const std::string ranks = mpi::name_ranks(job_.comm.size(), holds);
    if (!ranks.empty()) job_.say(stdout, what + " of " + ranks);
  }

  void report() const {
    const std::vector<char> is_folder = job_.comm.gather(static_cast<char>(attributes_.is_folder));
    const std::vector<char> is_mended = job_.comm.gather(static_cast<char>(needs_mending_));
    const auto with = [&](unsigned bits) {
      return [&, bits](int rank) { return found_.has(rank, bits); };
    };
    say_done("moved the data", with(SHEAF_MPI_DATA_MOVED));
    say_done("moved the parity", with(SHEAF_MPI_PARITY_MOVED));
    const auto was_lost = with(SHEAF_MPI_DATA_LOST);
    say_done("rebuilt the file", [&](int rank) { return was_lost(rank) && is_folder[rank] == 0; });
    say_done("rebuilt the folder",
             [&](int rank) { return was_lost(rank) && is_folder[rank] != 0; });
    job_.comm.agree(is(SHEAF_MPI_PARITY_LOST) || needs_mending_ ? on_survivor_ : mpi::Outcome());
    say_done("rebuilt the parity", with(SHEAF_MPI_PARITY_LOST));
    say_done("mended the folder", [&](int rank) { return is_mended[rank] != 0; });
    if (found_.verdict == SHEAF_OK && std::count(is_mended.begin(), is_mended.end(), 1) == 0)
      job_.say(stdout, "intact: there is nothing to rebuild");
  }

  Examined& found_;
  const Job& job_;
  const Names& names_;
  const Attributes attributes_;
  std::optional<OutputFile> file_;
  std::optional<FolderWriter> folder_;
  std::optional<OutputFile> parity_;
  bool merges_ = false;
  bool needs_mending_ = false;
  mpi::Outcome on_survivor_;
  std::vector<std::string> notes_;
};

}  // namespace

void restore(const Job& job) {
  job.require_no_other();
  Examined found(job);
  if (found.verdict == SHEAF_ERR_UNRECOVERABLE) throw mpi::Failure(found.verdict, found.why);
  found.warn();
  Restore(found).run();
}

}  // namespace sheaf::checkpoint
