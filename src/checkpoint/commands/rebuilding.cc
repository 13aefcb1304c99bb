#include "rebuilding.h"

#include "checkpoint/files/mending.h"
#include "checkpoint/files/ways.h"

namespace sheaf::checkpoint {
namespace {

// Parity that is rebuilt, for as long as its disk takes it.
struct WhileWritable final : Stream {
  WhileWritable(Stream& file, Outcome* outcome) : file(file), outcome(*outcome) {}
  void write(uint64_t offset, const void* from, size_t count) override {
    outcome.attempt([&] { file.write(offset, from, count); });
  }

  Stream& file;
  Outcome& outcome;
};

}  // namespace

// A step for data that is in place only mends it.
template <class Step>
void Rebuilding::for_data(Step step) {
  state_.is(kDataNotInPlace) ? step() : of_mending.attempt(step);
}

// What has moved needs its parity beside it, before the originals go.
template <class Step>
void Rebuilding::for_parity(Step step) {
  state_.is(kMoved) ? step() : of_parity.attempt(step);
  if (of_parity.status() == SHEAF_ERR_INVALID_ARG) of_parity.rethrow();
}

Rebuilding::Rebuilding(const Job& job, Examined& state)
    : job_(job), state_(state), survey_(*state.survey) {
  job.comm.together([&] {
    for (const Site& site : state.sites) {
      require_unused(site.names.parity_part);
      for (const Path& stem : site.work_stems)
        Outcome().attempt([&] { remove_tree(data_part(stem)); });
      Outcome().attempt([&] { remove_tree(site.names.parity_part); });
    }
  });
  receive_manifests();
  stage_outputs();
  survey_.fetch(data_stream(), parity_stream());
  rebuild_manifests();
  stage_outputs();
  if (!state.is(kParityNotInPlace)) parity.reset();

  WhileWritable while_writable(parity_stream(), &of_parity);
  const bool may_drop_parity = state.is(SHEAF_MPI_PARITY_LOST) && !state.is(kMoved);
  survey_.rebuild(data_stream(), may_drop_parity ? while_writable : parity_stream());
  job.comm.together([&] {
    if (data) for_data([&] { data->finish(); });
    if (parity) for_parity([&] { parity->finish(state.header()); });
  });
  if (!of_mending.is_good()) data.reset();
  if (!of_parity.is_good()) parity.reset();
}

Stream& Rebuilding::data_stream() {
  if (state_.own_data() != nullptr) return *state_.own_data();
  return data ? *data : nowhere_;
}

Stream& Rebuilding::parity_stream() {
  if (state_.own_parity() != nullptr) return *state_.own_parity();
  return parity ? *parity : nowhere_;
}

void Rebuilding::parse_manifest(std::string encoded) {
  manifest = Manifest::parse(std::move(encoded));
  if (!manifest || manifest->data_bytes() != state_.header().self().data_bytes)
    throw Failure(SHEAF_ERR_CORRUPT, "the list of its files is not sound");
  if (manifest->is_set() == job_.names.set.empty())
    refuse(quote(job_.names.parity) + (manifest->is_set() ? " is" : " is not") + " a set's parity");
}

// Whoever has a rank's files, sound or not, also tells who may use them by now.
void Rebuilding::receive_manifests() {
  const Located& located = survey_.located();
  std::vector<std::pair<int, std::string>> listed, observed;
  const auto tell = [&](int rank, Copy* copy, bool is_sound) {
    const std::string_view stored = copy != nullptr ? copy->manifest()->stored() : "";
    const SharedManifest now = copy != nullptr ? copy->observe(copy->home, is_sound) : nullptr;
    listed.emplace_back(rank, stored);
    observed.emplace_back(rank, now && now->encoded() != stored ? now->encoded() : "");
  };
  job_.comm.together([&] {
    for (const auto [rank, index] : located.data.deliveries) tell(rank, state_.copies[index], true);
    for (const auto [rank, index] : located.parity.deliveries) {
      if (state_.has(rank, SHEAF_MPI_DATA_LOST))
        tell(rank, state_.copy_for(*state_.parities[index]), false);
    }
  });
  const int holder = state_.is(SHEAF_MPI_DATA_LOST) ? located.parity.holder : located.data.holder;
  std::string encoded = job_.comm.deliver(listed, holder);
  plan.wanted = Manifest::parse(job_.comm.deliver(observed, holder));
  job_.comm.together([&] {
    if (!encoded.empty()) return parse_manifest(std::move(encoded));
    manifest = state_.own_data() != nullptr ? state_.own_data()->manifest()
                                            : manifest_in_header(state_.header());
  });
}

// A manifest is the start of its data, and its size is the start of that.
void Rebuilding::rebuild_manifests() {
  if (!job_.comm.any(!manifest)) return;
  std::string start =
      survey_.peek(data_stream(), parity_stream(), manifest ? 0 : Manifest::kSizeBytes);
  const uint64_t bytes = std::min(get(start, 0, start.size()), uint64_t{Manifest::kMaxBytes});
  start = survey_.peek(data_stream(), parity_stream(), bytes);
  job_.comm.together([&] {
    if (!manifest) parse_manifest(std::move(start));
  });
}

// Without this rank's own parity beside it, a folder may be another rank's or another run's.
bool Rebuilding::may_merge() const {
  if (state_.is(SHEAF_MPI_DATA_MOVED)) return false;
  for (const Copy& copy : state_.home().copies) {
    if (copy.role == Role::kHome && state_.has(copy.owner, SHEAF_MPI_DATA_MOVED)) return false;
  }
  const FoundParity& beside = state_.home().parities.front();
  return !state_.is(kParityNotInPlace) || (!state_.has_any(kMoved) && beside.owner == kNoRank &&
                                           (!beside.header || beside.is_of(state_.header().run)));
}

void Rebuilding::make_plan() {
  plan.home = job_.names.home_of(*manifest);
  plan.merges = !state_.is(kDataNotInPlace) || may_merge();
  // Its own damaged files may be cleared away before their successors can inherit from them.
  Copy* damaged = state_.copy_for(state_.home().parities.front());
  if (!plan.wanted && !plan.merges && state_.is(SHEAF_MPI_DATA_LOST) && damaged != nullptr &&
      damaged->manifest()->encoded() == manifest->encoded())
    plan.wanted = damaged->observe(plan.home, false);
  if (!plan.wanted) plan.wanted = manifest;
  plan.is_missing.assign(manifest->size(), true);
  if (!plan.merges) return;
  Tree home(plan.home, manifest);
  Differences found(home, state_.is(kDataNotInPlace));
  plan.is_missing = std::move(found.is_missing);
  plan.widened = std::move(found.widened);
}

// Ranks divide their node's files as they please, so only all of them together have those whole.
void Rebuilding::require_places_to_suit() const {
  if (job_.names.set.empty() || !state_.has_any(kDataNotInPlace)) return;
  std::vector<uint64_t> files;
  const std::vector<uint64_t> hashes = manifest ? hash_paths({plan.home, manifest}) : files;
  for (size_t i = 0; i < hashes.size(); ++i) {
    if (!(*manifest)[i].is_folder()) files.push_back(hashes[i]);
  }
  const std::vector<uint64_t> all = job_.pool(files);
  const std::vector<int> here = job_.neighbours.gather(job_.comm.rank());
  job_.comm.together([&] {
    const char* remedy = "; place the ranks as they were, with the nodes in any order";
    const uint32_t neighbour = manifest ? manifest->origin().neighbour : Origin::kNoRank;
    if (neighbour != Origin::kNoRank && std::count(here.begin(), here.end(), neighbour) == 0)
      refuse("it shared a node's files with rank " + std::to_string(neighbour) +
             ", which is on another now" + remedy);
    for (size_t i = 0; i < hashes.size(); ++i) {
      const auto [first, end] = std::equal_range(all.begin(), all.end(), hashes[i]);
      if (end - first > 1)
        refuse("another rank of this node has a file " + quote(plan.home / manifest->path_of(i)) +
               " too" + remedy);
    }
  });
}

void Rebuilding::create_outputs() {
  // Every rank claims the name, which shows up a file that ranks on two machines share.
  if (!parity && (state_.verdict != SHEAF_OK || plan.has_work())) {
    for_parity([&] {
      make_private_folders(folder_of(job_.names.parity));
      parity.emplace(job_.names.parity_part);
    });
  }
  if (parity && state_.is(kParityNotInPlace))
    for_parity([&] { parity->begin(state_.header(), manifest.get()); });
  if (!manifest || (!plan.has_work() && !state_.is(kDataNotInPlace))) return;
  for_data([&] {
    const Path root = data_part(job_.names.work_stem(*manifest));
    remove_tree(root);
    data.emplace(root, manifest, plan, &narrowings);
  });
}

// A rank plans and creates its outputs once it knows its manifest. For lost data, that is after the
// moves.
void Rebuilding::stage_outputs() {
  const bool is_due = manifest && !std::exchange(is_staged_, true);
  if (!job_.comm.any(is_due || state_.is(SHEAF_MPI_PARITY_MOVED))) return;
  job_.comm.together([&] {
    if (is_due) make_plan();
  });
  require_places_to_suit();
  Outcome outcome;
  job_.machine.in_turn([&] {
    if (!is_due || !plan.has_work()) return;
    outcome.attempt([&] {
      for_data([&] { plan.is_exposed = make_ways(plan.home, plan.wanted, &narrowings); });
    });
  });
  job_.comm.agree(outcome);
  job_.comm.together([&] {
    if (is_due || (!parity && state_.is(SHEAF_MPI_PARITY_MOVED))) create_outputs();
  });
}

}  // namespace sheaf::checkpoint
