// Member s codes stripe s of every round: it gathers k shards, makes the missing ones, and sends
// them to their owners. Three rounds are under way at once, so that transfers overlap coding.
#include "exchange.h"

#include <cstring>

namespace sheaf::checkpoint {
namespace {

constexpr size_t kLanes = 3;
constexpr uint64_t kRoundsBetweenChecks = 64;
enum Tag { kToCoder, kFromCoder };

enum class Role : uint8_t { kIdle, kInput, kOutput };

// By shard.
std::vector<Role> roles_in(const Layout& layout, const Lacks& lacks, size_t stripe) {
  std::vector<Role> roles(layout.n, Role::kIdle);
  size_t inputs = 0;
  for (size_t shard = 0; shard < layout.n; ++shard) {
    const unsigned part = shard < layout.k() ? SHEAF_MPI_DATA_LOST : SHEAF_MPI_PARITY_LOST;
    if ((lacks[layout.member_of(stripe, shard)] & part) != 0) {
      roles[shard] = Role::kOutput;
    } else if (inputs++ < layout.k()) {
      roles[shard] = Role::kInput;
    }
  }
  if (inputs == layout.n) roles.assign(layout.n, Role::kIdle);
  return roles;
}

struct FreeMemory {
  void operator()(uint8_t* memory) const { sheaf_mem_free(nullptr, memory); }
};
using Memory = std::unique_ptr<uint8_t, FreeMemory>;

Memory allocate(size_t bytes) {
  void* memory = nullptr;
  must(sheaf_mem_alloc(nullptr, bytes, &memory));
  return Memory(static_cast<uint8_t*>(memory));
}

// This member's data or parity, as far as it belongs to one round.
struct Window {
  uint64_t offset;
  size_t bytes;
  uint8_t* start;  // in place, or in `stage`
  Memory stage;
};

struct Lane {
  uint64_t round;
  size_t piece;
  Window windows[2];
  Memory stripe;
  std::vector<void*> shards;
  std::vector<MPI_Request> gathers;
  std::vector<MPI_Request> scatters;
};

struct Side {
  Stream& buffer;
  bool is_made;
  Checksum checksum;
};

class Exchange {
 public:
  Exchange(const Comm& group, const Header& header, const Lacks& lacks, Stream& data,
           Stream& parity, Outcome* outcome)
      : group_(group),
        header_(header),
        layout_(header.layout()),
        me_(group.rank()),
        outcome_(*outcome),
        sides_{{data, (lacks[me_] & SHEAF_MPI_DATA_LOST) != 0, {}},
               {parity, (lacks[me_] & SHEAF_MPI_PARITY_LOST) != 0, {}}},
        in_my_stripe_(roles_in(layout_, lacks, me_)) {
    for (size_t shard = 0; shard < layout_.n; ++shard) {
      of_my_shards_.push_back(roles_in(layout_, lacks, layout_.stripe_of(me_, shard))[shard]);
      is_input_.push_back(in_my_stripe_[shard] == Role::kInput ? 1 : 0);
      only_encodes_ &= in_my_stripe_[shard] == (shard < layout_.k() ? Role::kInput : Role::kOutput);
    }
    sheaf_code_t* code = nullptr;
    must(sheaf_code_create(layout_.k(), layout_.m, SHEAF_MATRIX_ISAL_CAUCHY, &code));
    code_.reset(code);
    const size_t piece = layout_.rounds() > 0 ? layout_.piece_in(0) : 0;
    for (Lane& lane : lanes_) {
      lane.stripe = allocate(layout_.n * (piece + kGap));
      if (data.in_place() == nullptr) lane.windows[0].stage = allocate(layout_.k() * piece);
      if (parity.in_place() == nullptr) lane.windows[1].stage = allocate(layout_.m * piece);
      lane.shards.resize(layout_.n);
      lane.gathers.reserve(2 * layout_.n);
      lane.scatters.reserve(2 * layout_.n);
    }
  }

  Checksums run(const Progress& progress, uint64_t max_bytes) {
    uint64_t rounds = layout_.rounds_for(std::min(max_bytes, layout_.largest));
    for (uint64_t step = 0; step < rounds + 2; ++step) {
      const bool checks = step % kRoundsBetweenChecks == kRoundsBetweenChecks - 1 && step < rounds;
      if (checks && group_.any(!outcome_.is_good())) rounds = step;
      if (step < rounds) gather(lanes_[step % kLanes], step);
      if (step >= 1 && step <= rounds) code(lanes_[(step - 1) % kLanes]);
      if (step < 2) continue;
      finish(lanes_[(step - 2) % kLanes]);
      progress.report(std::min(layout_.data_offset(step - 1), layout_.largest), layout_.largest);
    }
    return {sides_[0].checksum.value(), sides_[1].checksum.value()};
  }

 private:
  static constexpr size_t kGap = 320;  // keeps the shards out of each other's cache sets

  size_t data_in(uint64_t offset, size_t most, size_t member) const {
    const uint64_t size = header_.members[member].data_bytes;
    return std::min<uint64_t>(most, size - std::min(size, offset));
  }

  // The zeros after the end of a member's data do not travel.
  size_t length(const Lane& lane, size_t member, size_t shard) const {
    if (shard >= layout_.k()) return lane.piece;
    return data_in(layout_.data_offset(lane.round) + shard * lane.piece, lane.piece, member);
  }

  uint8_t* my_piece(const Lane& lane, size_t shard) const {
    const bool is_data = shard < layout_.k();
    return lane.windows[is_data ? 0 : 1].start +
           (is_data ? shard : shard - layout_.k()) * lane.piece;
  }

  // Shard k of this member's stripe is its own, and parity, which is never short.
  bool is_local(size_t shard) const { return shard == layout_.k(); }

  void send(const void* from, size_t bytes, size_t member, Tag tag,
            std::vector<MPI_Request>* requests) const {
    must_mpi(MPI_Isend(from, static_cast<int>(bytes), MPI_BYTE, static_cast<int>(member), tag,
                       group_.get(), &requests->emplace_back()));
  }
  void receive(void* into, size_t bytes, size_t member, Tag tag,
               std::vector<MPI_Request>* requests) const {
    must_mpi(MPI_Irecv(into, static_cast<int>(bytes), MPI_BYTE, static_cast<int>(member), tag,
                       group_.get(), &requests->emplace_back()));
  }
  static void wait(std::vector<MPI_Request>* requests) {
    must_mpi(
        MPI_Waitall(static_cast<int>(requests->size()), requests->data(), MPI_STATUSES_IGNORE));
    requests->clear();
  }

  static void open(Side& side, Window& window, uint64_t offset, size_t bytes, Outcome& outcome) {
    uint8_t* in_place = side.buffer.in_place();
    window.offset = offset;
    window.bytes = bytes;
    window.start = in_place != nullptr ? in_place + (bytes != 0 ? offset : 0) : window.stage.get();
    if (side.is_made) return;
    if (in_place == nullptr)
      outcome.attempt([&] { side.buffer.read(offset, window.start, bytes); });
    side.checksum.add(window.start, bytes);
  }

  void gather(Lane& lane, uint64_t round) {
    lane.round = round;
    lane.piece = layout_.piece_in(round);
    const uint64_t offset = layout_.data_offset(round);
    open(sides_[0], lane.windows[0], offset, data_in(offset, layout_.k() * lane.piece, me_),
         outcome_);
    open(sides_[1], lane.windows[1], header_.bytes() + layout_.parity_offset(round),
         layout_.m * lane.piece, outcome_);
    for (size_t shard = 0; shard < layout_.n; ++shard) {
      uint8_t* buffer =
          is_local(shard) ? my_piece(lane, shard) : lane.stripe.get() + shard * (lane.piece + kGap);
      lane.shards[shard] = in_my_stripe_[shard] != Role::kIdle ? buffer : nullptr;
      if (is_local(shard)) continue;
      if (in_my_stripe_[shard] == Role::kInput) {
        const size_t owner = layout_.member_of(me_, shard);
        const size_t bytes = length(lane, owner, shard);
        std::memset(buffer + bytes, 0, lane.piece - bytes);
        if (bytes != 0) receive(buffer, bytes, owner, kToCoder, &lane.gathers);
      }
      const size_t mine = length(lane, me_, shard);
      const size_t coder = layout_.stripe_of(me_, shard);
      if (mine == 0 || of_my_shards_[shard] == Role::kIdle) continue;
      if (of_my_shards_[shard] == Role::kInput) {
        send(my_piece(lane, shard), mine, coder, kToCoder, &lane.scatters);
      } else {
        receive(my_piece(lane, shard), mine, coder, kFromCoder, &lane.scatters);
      }
    }
  }

  void code(Lane& lane) {
    wait(&lane.gathers);
    if (std::count(is_input_.begin(), is_input_.end(), 1) == 0) return;
    outcome_.attempt([&] {
      must(only_encodes_ ? sheaf_encode(nullptr, code_.get(), lane.shards.data(), lane.piece)
                         : sheaf_reconstruct(nullptr, code_.get(), lane.shards.data(),
                                             is_input_.data(), lane.piece));
    });
    for (size_t shard = 0; shard < layout_.n; ++shard) {
      if (in_my_stripe_[shard] != Role::kOutput || is_local(shard)) continue;
      const size_t owner = layout_.member_of(me_, shard);
      const size_t bytes = length(lane, owner, shard);
      if (bytes != 0) send(lane.shards[shard], bytes, owner, kFromCoder, &lane.scatters);
    }
  }

  void finish(Lane& lane) {
    wait(&lane.scatters);
    for (size_t i = 0; i < 2; ++i) {
      const Window& window = lane.windows[i];
      if (!sides_[i].is_made) continue;
      sides_[i].checksum.add(window.start, window.bytes);
      if (sides_[i].buffer.in_place() != nullptr) continue;
      outcome_.attempt([&] { sides_[i].buffer.write(window.offset, window.start, window.bytes); });
    }
  }

  const Comm& group_;
  const Header& header_;
  const Layout layout_;
  const size_t me_;
  Outcome& outcome_;
  Side sides_[2];  // data, then parity
  const std::vector<Role> in_my_stripe_;
  std::vector<Role> of_my_shards_;
  std::vector<uint8_t> is_input_;
  bool only_encodes_ = true;
  std::unique_ptr<sheaf_code_t, decltype(&sheaf_code_destroy)> code_{nullptr, sheaf_code_destroy};
  Lane lanes_[kLanes]{};
};

}  // namespace

bool can_be_made(const Layout& layout, const Lacks& lacks) {
  for (size_t stripe = 0; stripe < layout.n; ++stripe) {
    const std::vector<Role> roles = roles_in(layout, lacks, stripe);
    if (static_cast<size_t>(std::count(roles.begin(), roles.end(), Role::kOutput)) > layout.m)
      return false;
  }
  return true;
}

Checksums exchange(const Comm& group, const Header& header, const Lacks& lacks, Stream& data,
                   Stream& parity, const Progress& progress, Outcome* outcome, uint64_t max_bytes) {
  std::unique_ptr<Exchange> work;
  outcome->attempt(
      [&] { work = std::make_unique<Exchange>(group, header, lacks, data, parity, outcome); });
  if (group.any(!outcome->is_good())) return {};
  try {
    return work->run(progress, max_bytes);
  } catch (const MpiFailure&) {
    static_cast<void>(work.release());  // MPI may still be writing to it
    throw;
  }
}

}  // namespace sheaf::checkpoint
