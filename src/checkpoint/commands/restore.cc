// The second half of a restore: what the ranks have made takes its place.
//
// A job may be killed between any two steps. If anything has moved, each copy first gets a name
// under which it counts, so that every rank's data can be found at every moment.
#include "checkpoint/files/mending.h"
#include "checkpoint/moves/spares.h"
#include "commands.h"
#include "rebuilding.h"

namespace sheaf::checkpoint {
namespace {

class Restore {
 public:
  Restore(const Job& job, Examined& state)
      : job_(job), names_(job.names), state_(state), made_(job, state), plan_(made_.plan) {}

  Verdict run() {
    job_.comm.together([&] { mend_manifest(); });
    if (state_.has_any(kMoved)) {
      job_.comm.together([&] { commit_copies(); });
      remove_all_originals();
    }
    with_notes([&] { made_.of_parity.attempt([&] { keep_other_runs(); }); });
    put_data_in_place();
    with_notes([&] { put_parity_in_place(); });
    with_notes([&] { tidy(); });
    job_.comm.together([&] { narrow_widened(); });
    return report();
  }

 private:
  // The notes come before a failure, since they may tell where a file has gone.
  template <class Step>
  void with_notes(Step step) {
    Outcome outcome;
    outcome.attempt(step);
    job_.report.say_for_each(std::exchange(notes_, {}));
    job_.comm.agree(outcome);
  }

  // For what is in nobody's way if it stays.
  template <class Step>
  void try_to_clear(Step step) {
    Outcome outcome;
    outcome.attempt(step);
    if (!outcome.is_good()) notes_.push_back("a spare copy may stay: " + outcome.message());
  }

  void mend_manifest() {
    FoundParity* parity = state_.own_parity();
    if (parity == nullptr || parity->has_manifest(state_.header(), *made_.manifest)) return;
    is_mended_ = true;
    made_.of_parity.attempt([&] { parity->mend_manifest(state_.header(), *made_.manifest); });
  }

  // The parity goes first, since it lists the data.
  void commit_copies() {
    if (made_.parity) {
      rename_durably(names_.parity_part, new_parity_ = first_free(names_.stem, kSentParity));
      made_.parity->keep();
    }
    if (state_.is(kDataNotInPlace) && is_there(new_data_)) {
      const Path part = std::exchange(new_data_, first_free(work_stem_, kSentData));
      rename_durably(part, new_data_);
    }
  }

  void remove_all_originals() {
    const std::vector<uint64_t> spared =
        job_.pool(plan_.merges && !names_.set.empty() ? hash_paths({plan_.home, made_.manifest})
                                                      : std::vector<uint64_t>());
    with_notes([&] {
      for (const Site& site : state_.sites) {
        const bool keeps_data = &site == &state_.home() && plan_.merges;
        try_to_clear([&] { remove_originals(state_, site, keeps_data, spared, aside_, &notes_); });
      }
    });
  }

  void keep_other_runs() {
    Site& home = state_.home();
    for (FoundParity* parity : {&home.parities[0], &home.parities[1]})
      keep_if_of_other_run(state_, home, *parity, &notes_);
  }

  // The ranks of a machine take turns, since they may share folders.
  void put_data_in_place() {
    Outcome outcome;
    Outcome& of_data = state_.is(kDataNotInPlace) ? outcome : made_.of_mending;
    job_.machine.in_turn([&] {
      if (plan_.has_work())
        of_data.attempt([&] { put_in_place(plan_, new_data_, aside_, &made_.narrowings); });
    });
    const std::vector<uint64_t> asides = job_.neighbours.gather(checksum_of(aside_.native()));
    const auto first = std::find(asides.begin(), asides.end(), asides[job_.neighbours.rank()]);
    if (first - asides.begin() == job_.neighbours.rank() && is_there(aside_)) {
      notes_.push_back("what had changed in " +
                       quote(names_.set.empty() ? names_.stem : names_.set) +
                       ", or was in the way, is kept as " + quote(aside_));
    }
    with_notes([&] {
      if (plan_.has_work()) {
        of_data.attempt([&] {
          (*made_.manifest)[0].is_folder() ? sync_tree(folder_of(work_stem_))
                                           : sync_folder_of(plan_.home);
        });
      }
      outcome.rethrow();
    });
    is_mended_ |= plan_.has_work() && !state_.is(kDataNotInPlace);
  }

  // After the data, so that a rank's own parity never lies beside another rank's folder.
  void put_parity_in_place() {
    const FoundParity* own = state_.own_parity();
    made_.of_parity.attempt([&] {
      if (made_.parity) {
        rename_durably(new_parity_, names_.parity);
        made_.parity->keep();
      } else if (own != nullptr && own->path() != names_.parity) {
        rename_durably(own->path(), names_.parity);
      }
      remove_if_there(names_.new_parity);
    });
  }

  // Every rank has its own by now.
  void tidy() {
    if (made_.data) try_to_clear([&] { remove_tree(new_data_); });
    for (const Site& site : state_.sites) {
      const bool is_home = &site == &state_.home();
      if (!is_home || made_.of_parity.is_good())
        try_to_clear([&] { remove_sent(state_, site, &notes_); });
      if (!is_home && site.has_data && state_.has(site.rank, SHEAF_MPI_DATA_LOST) &&
          is_there(site.names.target))
        notes_.push_back(quote(site.names.stem) +
                         " is not as it was protected, and stays on this rank's node");
    }
    relock_folders();
  }

  void narrow_widened() {
    Tree home(plan_.home, made_.manifest);
    for (const size_t index : plan_.widened)
      made_.of_mending.attempt([&] { is_mended_ |= narrow(home, index); });
  }

  void say_done(const std::string& what, bool holds) const {
    const std::vector<int> ranks = job_.comm.ranks_where(holds);
    if (!ranks.empty()) job_.report.say(what + " of " + name_ranks(ranks));
  }

  Verdict report() const {
    const Kind kind = made_.manifest->kind_of(0);
    const bool was_lost = state_.is(SHEAF_MPI_DATA_LOST);
    const bool lacks_parity =
        !made_.of_parity.is_good() && (state_.is(kParityNotInPlace) || is_mended_);
    say_done("moved the data", state_.is(SHEAF_MPI_DATA_MOVED));
    say_done("moved the parity", state_.is(SHEAF_MPI_PARITY_MOVED));
    say_done("rebuilt the file", was_lost && kind == Kind::kFile);
    say_done("rebuilt the folder", was_lost && kind == Kind::kFolder);
    say_done("rebuilt the files", was_lost && kind == Kind::kWay);
    say_done("rebuilt the parity", state_.is(SHEAF_MPI_PARITY_LOST) && !lacks_parity);
    job_.comm.agree(made_.of_mending);
    say_done("mended the files", is_mended_);
    job_.report.set("changed", job_.comm.ranks_where(is_mended_));
    if (!job_.comm.any(is_mended_) && state_.verdict == SHEAF_OK)
      job_.report.say("intact: there is nothing to rebuild");

    std::vector<std::string> warnings;
    if (const Narrowings& narrowed = made_.narrowings; narrowed.count != 0) {
      warnings.push_back(
          "so that no one gains access, permissions are narrowed for " + quote(narrowed.first) +
          (narrowed.count > 1 ? " and " + std::to_string(narrowed.count - 1) + " more" : ""));
    }
    if (lacks_parity) warnings.push_back(made_.of_parity.message() + "; run protect again");
    job_.report.say_for_each(warnings, true);
    const std::string weakness = job_.weakness(state_);
    if (!weakness.empty()) job_.report.warn(weakness);
    return job_.comm.any(lacks_parity) || !weakness.empty() ? Verdict::kUnprotected
                                                            : Verdict::kIntact;
  }

  const Job& job_;
  const Names& names_;
  Examined& state_;
  Rebuilding made_;
  const Plan& plan_;
  const Path work_stem_ = names_.work_stem(*made_.manifest);
  const Path aside_ = first_free(names_.aside_stem(*made_.manifest), kReplaced);
  Path new_data_ = data_part(work_stem_);
  Path new_parity_ = names_.parity_part;
  bool is_mended_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

Verdict restore(const Job& job) {
  job.require_no_other();
  Examined state = job.examine();
  job.describe(state);
  if (state.verdict == SHEAF_ERR_UNRECOVERABLE) throw Failure(state.verdict, state.why);
  return Restore(job, state).run();
}

}  // namespace sheaf::checkpoint
