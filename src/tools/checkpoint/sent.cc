#include "sent.h"

#include "mending.h"

namespace sheaf::checkpoint {
namespace {

// The last first, so that a kill leaves no gap in the numbers.
template <class Kind, class Discard>
void for_each_sent(const std::deque<Kind>& all, const Path& base, const char* suffix,
                   Discard discard) {
  for (int number = static_cast<int>(all.size()); number > 0; --number) {
    for (const Kind& one : all) {
      if (one.was_sent && one.path == numbered(base, suffix, number)) discard(one);
    }
  }
}

// Its list is needed for as long as that folder is, even if the parity itself is damaged.
bool lists_a_sent_folder(const Site& site, const FoundParity& parity) {
  return parity.manifest &&
         std::any_of(site.data.begin(), site.data.end(), [&](const FoundData& data) {
           return data.was_sent && data.manifest == parity.manifest;
         });
}

// A folder that was partly removed is nobody's any more, but its parity still lists its files.
void remove_copied(const Site& site, const FoundData& data) {
  if (data.file) {
    if (data.owner != kNoRank && data.file->is_unchanged_at(data.path)) remove_if_there(data.path);
    return;
  }
  if (data.manifest) prune(data.path, data.manifest);
  for (const FoundParity& parity : site.parities) {
    if (parity.owner != kNoRank && parity.manifest && is_there(data.path))
      prune(data.path, parity.manifest);
  }
}

void mark(Found* one, const Path& base, const char* suffix) {
  if (one->was_sent || one->is_in_place) return;
  Path sent = first_free(base, suffix);
  rename_durably(one->path, sent);
  one->path = std::move(sent);
  one->was_sent = true;
}

}  // namespace

void mark_as_sent(const Examined& found, Site* site) {
  const bool is_home = site->rank == found.job.comm.rank();
  // Under the name of a rank that has its own, this may be that very file, on a shared disk.
  const auto may_take = [&](unsigned not_in_place) {
    return is_home || found.has(site->rank, not_in_place);
  };
  for (FoundData& data : site->data) {
    if (may_take(kDataNotInPlace) && found.has(data.owner, SHEAF_MPI_DATA_MOVED))
      mark(&data, site->names.target, kSentData);
  }
  for (FoundParity& parity : site->parities) {
    if (may_take(kParityNotInPlace) &&
        (found.has(parity.owner, SHEAF_MPI_PARITY_MOVED) || lists_a_sent_folder(*site, parity))) {
      mark(&parity, site->names.data, kSentParity);
    }
  }
}

void discard_sent(const Site& site, std::vector<std::string>* notes) {
  const auto keep_rest = [&](const Path& path, const Path& named_after) {
    const Path aside = set_aside(path, named_after);
    if (!aside.empty())
      notes->push_back("what was in " + quote(named_after) + " and is not protected is kept as " +
                       quote(aside));
  };
  for_each_sent(site.data, site.names.target, kSentData, [&](const FoundData& data) {
    remove_copied(site, data);
    keep_rest(data.path, site.names.target);
  });
  for_each_sent(site.parities, site.names.data, kSentParity, [&](const FoundParity& parity) {
    if (parity.owner != kNoRank || lists_a_sent_folder(site, parity)) remove_if_there(parity.path);
    keep_rest(parity.path, site.names.parity);
  });
}

}  // namespace sheaf::checkpoint
