// A job may be killed between any two steps here. No parity is replaced until every rank has its
// successor on the disk, and until the last has been renamed, those count as parity too.
#include <cmath>

#include "checkpoint/moves/spares.h"
#include "checkpoint/parity/groups.h"
#include "commands.h"
#include "source.h"

namespace sheaf::checkpoint {
namespace {

// 0 if it is missing, or cannot be read.
uint64_t run_of(const Path& parity) {
  std::optional<Header> header;
  Outcome().attempt([&] { header = ParityFile(parity).read_header().header; });
  return header ? header->run : 0;
}

// The new run follows every one whose header has been read.
void read_all_runs(const Job& job) {
  for (const auto& [rank, names, has_data] : job.found) {
    for (const auto& paths :
         {names.sent_parities(), names.kept_parities(), {names.parity, names.new_parity}}) {
      for (const Path& path : paths) run_of(path);
    }
  }
}

// Collective. False too if the files are another job's, or another release's.
template <class Question>
bool holds_for_restore(const Job& job, Question question) {
  try {
    Examined state = job.examine();
    return state.verdict != SHEAF_ERR_UNRECOVERABLE && question(state);
  } catch (const Failure&) {
    return false;
  }
}

// Halfway through a move, some ranks' names hold other ranks' data, or none.
void require_no_unfinished_move(const Job& job) {
  const bool was_stopped =
      std::any_of(job.found.begin(), job.found.end(), [](const FoundNames& one) {
        return is_there(one.names.parity_part) || !one.names.sent_parities().empty() ||
               is_there(numbered(one.names.target, kSentData, 1));
      });
  if (job.comm.any(was_stopped) &&
      holds_for_restore(job, [](const Examined& state) { return state.has_any(kMoved); }))
    refuse("a restore was stopped while it moved data between ranks; run restore first");
}

// What a killed protect has left may be the last complete set. It is if any rank has renamed its
// own.
void finish_earlier_protect(const Job& job) {
  const Names& names = job.names;
  const uint64_t current = run_of(names.parity), pending = run_of(names.new_parity);
  const std::vector<uint64_t> runs = job.comm.gather(current);
  const bool was_begun =
      pending != 0 && pending != current && std::count(runs.begin(), runs.end(), pending) != 0;
  const bool is_in_use = job.comm.any(pending != 0) && holds_for_restore(job, [](Examined& state) {
                           return state.home().parities[1].owner != kNoRank;
                         });
  job.comm.together([&] {
    if (was_begun || is_in_use) rename_durably(names.new_parity, names.parity);
    for (const Path& part : {names.new_parity, names.parity_part, data_part(names.target)})
      remove_tree(part);
  });
}

// Each file is read twice. A write through a mapping need not change its times, but if both
// readings have one checksum, it held those bytes at the moment between them.
Header write_new_parity(const Job& job, const Groups& groups, Source& source,
                        SharedManifest* manifest) {
  std::optional<NewParityFile> parity;
  job.comm.together([&] { parity.emplace(job.names.new_parity); });
  job.comm.together([&] { *manifest = source.digest(); });
  ContentReader data(job.names.home_of(**manifest), *manifest);
  Header header = groups.plan(data.bytes());
  job.comm.together([&] { parity->begin(header, manifest->get()); });
  try {
    header = groups.encode(header, data, *parity);
  } catch (const Failure& failure) {
    if (failure.status != SHEAF_ERR_CORRUPT) throw;
    throw Failure(failure.status, failure.what() + std::string(" while it was being read"));
  }
  job.comm.together([&] {
    source.require_unchanged();
    if (!parity->has_checksum(header.bytes(), header.total_bytes(), header.self().parity_checksum,
                              {}))
      throw Failure(SHEAF_ERR_CORRUPT, parity->name() + " does not read back");
  });
  job.comm.together([&] {
    // The application may not have, and parity of bytes that a crash takes back is of no use.
    const Path stem = job.names.work_stem(**manifest);
    sync_tree(job.names.set.empty() ? stem : stem.parent_path());
    parity->finish(header);
  });
  parity->keep();
  return header;
}

// A set's nodes hold its earlier parity under the ranks that they had then.
void remove_superseded(const Job& job, uint64_t run) {
  for (const auto& [rank, names, has_data] : job.found) {
    const uint64_t other = names.set.empty() ? 0 : run_of(names.parity);
    if (other != 0 && other < run)
      Outcome().attempt([&, &path = names.parity] { remove_if_there(path); });
  }
}

void summarise(const Job& job, const Groups& groups, const Header& header,
               const Manifest& manifest) {
  uint64_t files = 0, bytes = 0;
  for (size_t i = 0; i < manifest.size(); ++i) {
    files += manifest.kind_of(i) == Kind::kFile || manifest.kind_of(i) == Kind::kHardLink ? 1 : 0;
    bytes += manifest[i].bytes;
  }
  uint64_t stored = Stream::bytes_with_metadata(header, manifest.stored().size());
  for (uint64_t* total : {&files, &bytes, &stored})
    *total = job.comm.reduce(static_cast<int64_t>(*total), MPI_SUM);
  const Placement& placement = groups.placement();
  Report& report = job.report;
  report.say("protected " + count_of(job.comm.size(), "rank") + " in " +
             count_of(placement.parity.size(), "group") + ", against the loss of any " +
             count_of(header.asked.losses, header.asked.of_nodes ? "node" : "rank"));
  const double share = static_cast<double>(stored) / static_cast<double>(bytes);
  report.say("this covers " + count_of(files, "file") + " of " + count_of(bytes, "byte") +
             ", and parity takes " + count_of(stored, "byte") +
             (share < 20 ? ", or " + std::to_string(std::llround(100 * share)) + "% more" : ""));
  report.set("run", std::to_string(header.run));
  report.set("groups", placement.parity.size());
  report.set("nodes_survived", placement.nodes_survived);
  report.set("files", files);
  report.set("bytes", bytes);
  report.set("parity_bytes", stored);
}

}  // namespace

void protect(const Job& job) {
  const Groups groups(Comm(job.comm.get()), job.request.params);
  require_no_unfinished_move(job);
  Source source(job);
  job.require_no_other();
  read_all_runs(job);
  finish_earlier_protect(job);

  SharedManifest manifest;
  const Header header = write_new_parity(job, groups, source, &manifest);
  job.comm.together([&] { rename_durably(job.names.new_parity, job.names.parity); });
  remove_superseded(job, header.run);
  summarise(job, groups, header, *manifest);
  job.report.say_for_each(source.warnings(), true);
}

}  // namespace sheaf::checkpoint
