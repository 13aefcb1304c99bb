#include "commands.h"
#include "examined.h"
#include "mending.h"

namespace sheaf::checkpoint {
namespace {

void note_moves(const Examined& found, std::vector<std::string>* notes) {
  const auto note = [&](const Found& one, unsigned moved, const char* part) {
    if (found.has(one.owner, moved))
      notes->push_back(quote(one.path) + " is the " + part + " of rank " +
                       std::to_string(one.owner));
  };
  for (const Site& site : found.sites) {
    for (const FoundData& data : site.data) note(data, SHEAF_MPI_DATA_MOVED, "data");
    for (const FoundParity& parity : site.parities) note(parity, SHEAF_MPI_PARITY_MOVED, "parity");
  }
}

// Which file has made this rank's folder count as lost.
void note_damage(const Examined& found, std::vector<std::string>* notes) {
  const int rank = found.job.comm.rank();
  if (!found.has(rank, SHEAF_MPI_DATA_LOST) || found.has(rank, kParityNotInPlace)) return;
  for (const FolderView& view : found.data().views) {
    if (view.reader().manifest() == found.own_parity().manifest &&
        !view.reader().outcome().is_good())
      notes->push_back(view.reader().outcome().message());
  }
}

// Whether a restore would mend this rank's folder, which has all its contents.
bool note_blemishes(const Examined& found, std::vector<std::string>* notes) {
  const FoundData& data = found.data();
  if (!data.is_in_place || !data.manifest) return false;
  const size_t before = notes->size();
  const std::string blemish = describe_first_blemish(data.path, data.manifest);
  if (!blemish.empty()) notes->push_back(blemish);
  const FoundParity& parity = found.own_parity();
  if (parity.is_in_place && !has_trailer(parity.file, found.findings.parity_bytes, *data.manifest))
    notes->push_back("the list of files in " + quote(parity.path) + " is damaged");
  const bool has_blemish = notes->size() != before;
  const Path addition = find_first_addition(data.path, data.manifest);
  if (!addition.empty())
    notes->push_back("what was added later is not protected, such as " + quote(addition));
  return has_blemish;
}

}  // namespace

sheaf_status_t verify(const Job& job) {
  const Examined found(job);
  found.warn();
  std::vector<std::string> notes;
  bool has_blemish = false;
  job.comm.together([&] {
    note_moves(found, &notes);
    note_damage(found, &notes);
    has_blemish = note_blemishes(found, &notes);
  });
  const std::vector<char> blemished = job.comm.gather(static_cast<char>(has_blemish));
  const std::string ranks =
      mpi::name_ranks(job.comm.size(), [&](int rank) { return blemished[rank] != 0; });

  sheaf_status_t verdict = found.verdict;
  if (verdict != SHEAF_OK) {
    job.say(stdout, (verdict == SHEAF_ERR_CORRUPT ? "repairable: " : "lost: ") + found.why);
  } else if (!ranks.empty()) {
    verdict = SHEAF_ERR_CORRUPT;
    job.say(stdout, "repairable: changed, with no file's contents lost: the folder of " + ranks);
  } else {
    job.say(stdout, "intact: all " + std::to_string(job.comm.size()) + " ranks are protected");
  }
  job.say_for_each(notes);
  return verdict;
}

}  // namespace sheaf::checkpoint
