#include "checkpoint/files/mending.h"
#include "commands.h"

namespace sheaf::checkpoint {
namespace {

using Notes = std::vector<std::string>;

void note_moves(const Examined& state, Notes* notes) {
  for (const Copy* copy : state.copies) {
    if (state.has(copy->owner, SHEAF_MPI_DATA_MOVED) && !copy->manifest()->is_set())
      notes->push_back(copy->name() + " is the data of rank " + std::to_string(copy->owner));
  }
  for (const FoundParity* parity : state.parities) {
    if (state.has(parity->owner, SHEAF_MPI_PARITY_MOVED))
      notes->push_back(parity->name() + " is the parity of rank " + std::to_string(parity->owner));
  }
}

// Which file has made a rank's data count as lost.
void note_damage(const Examined& state, Notes* notes) {
  for (const FoundParity* parity : state.parities) {
    const Copy* copy = state.copy_for(*parity);
    if (state.has(parity->owner, SHEAF_MPI_DATA_LOST) && copy != nullptr && !copy->damage().empty())
      notes->push_back(copy->damage());
  }
}

// Whether a restore would mend this rank's files, which have all their contents.
bool note_differences(const Examined& state, Tree& tree, Notes* notes) {
  const size_t before = notes->size();
  const auto [is_missing, widened] = Differences(tree, false);
  const size_t first = std::find(is_missing.begin(), is_missing.end(), true) - is_missing.begin();
  if (first != tree.size())
    notes->push_back(quote(tree.path_of(first)) +
                     (tree.status_of(first) ? " has changed" : " is missing"));
  if (!widened.empty())
    notes->push_back(quote(tree.path_of(widened.front())) + " has wider permissions");
  FoundParity* parity = state.own_parity();
  if (parity != nullptr && !parity->has_manifest(state.header(), *tree.manifest()))
    notes->push_back("the list of files in " + parity->name() + " is damaged");
  return notes->size() != before;
}

}  // namespace

Verdict verify(const Job& job) {
  const Examined state = job.examine();
  job.describe(state);
  Notes notes;
  std::optional<Tree> tree;
  if (const Copy* own = state.own_data()) tree.emplace(own->root(), own->manifest());
  const std::vector<uint64_t> listed = job.pool(tree ? hash_paths(*tree) : std::vector<uint64_t>());
  const bool knows_all = !job.neighbours.any(!tree);
  bool differs = false;
  job.comm.together([&] {
    note_moves(state, &notes);
    note_damage(state, &notes);
    differs = tree && note_differences(state, *tree, &notes);
    const Path addition = knows_all ? find_first_addition(*tree, listed) : Path();
    if (!addition.empty())
      notes.push_back("what was added later is not protected, such as " + quote(addition));
  });
  const std::vector<int> changed = job.comm.ranks_where(differs);
  job.report.set("changed", changed);

  Verdict verdict = Verdict::kRepairable;
  if (state.verdict == SHEAF_ERR_UNRECOVERABLE) {
    verdict = Verdict::kLost;
    job.report.say("lost: " + state.why);
  } else if (state.verdict != SHEAF_OK) {
    job.report.say("repairable: " + state.why);
  } else if (!changed.empty()) {
    job.report.say("repairable: changed, with no file's contents lost: the files of " +
                   name_ranks(changed));
  } else if (const std::string weakness = job.weakness(state); !weakness.empty()) {
    verdict = Verdict::kUnprotected;
    job.report.say("unprotected: the data is whole, but " + weakness);
  } else {
    verdict = Verdict::kIntact;
    job.report.say("intact: all " + std::to_string(job.comm.size()) + " ranks are protected");
  }
  job.report.say_for_each(notes);
  return verdict;
}

}  // namespace sheaf::checkpoint
