// Explores every interleaving of the flags' protocol, under C++'s weak ordering. It stands in for
// processors that reorder more than x86 does.
//
// A load may give any store that coherence allows. Payloads are not atomic, so each access to one
// must happen after every conflicting access, as vector clocks tell.
#include <gtest/gtest.h>

#include <array>
#include <set>
#include <vector>

#include "group/flags.h"

namespace sheaf::test {
namespace {

using group::Step;

constexpr int kRanks = 3;
constexpr Step kSlots = 2;
constexpr Step kFirstStep = Step{0} - 2;  // so that the steps wrap

// For each step, which peers each rank reads, as bits.
using Program = std::vector<std::array<int, kRanks>>;
constexpr std::array<int, kRanks> kAllreduce{6, 5, 3};
constexpr std::array<int, kRanks> kReduceTo0{6, 0, 0};
constexpr std::array<int, kRanks> kBroadcastFrom1{2, 0, 2};

// What a planted fault takes from the protocol.
enum class Fault { kNone, kNoRelease, kNoAcquire, kReusesEarly };

// For each rank, how many of its actions are known to have happened.
using VectorClock = std::array<int, kRanks>;

// A flag as one access sees it.
struct ModelFlag {
  void store(Step step, std::memory_order order) {
    value = step;
    released =
        order == std::memory_order_release && fault != Fault::kNoRelease ? *clock : VectorClock{};
  }
  Step load(std::memory_order order) const {
    for (int r = 0; r < kRanks && order == std::memory_order_acquire && fault != Fault::kNoAcquire;
         ++r)
      (*clock)[r] = std::max((*clock)[r], released[r]);
    return value;
  }

  VectorClock* clock;
  Fault fault;
  Step value = 0;
  VectorClock released{};
};

struct Action {
  enum Kind { kWait, kWrite, kPost, kRead } kind;
  int peer;
  int step;  // from 0
};

class Model {
 public:
  Model(const Program& program, Fault fault) : fault_(fault) {
    for (int rank = 0; rank < kRanks; ++rank) {
      for (int step = 0; step < static_cast<int>(program.size()); ++step)
        add_step(rank, step, program[step][rank]);
    }
  }

  // Gives "" if every execution ends with no race, and otherwise what went wrong in one.
  std::string explore() {
    std::set<State> seen{State{}};
    for (std::vector<State> open{State{}}; !open.empty() && fault_found_.empty();) {
      const State state = open.back();
      open.pop_back();
      std::vector<State> next;
      bool is_over = true;
      for (int rank = 0; rank < kRanks; ++rank) {
        if (state.clocks[rank][rank] == static_cast<int>(actions_[rank].size())) continue;
        is_over = false;
        add_successors(state, rank, &next);
      }
      if (!is_over && next.empty()) return "deadlock";
      for (const State& successor : next) {
        if (seen.insert(successor).second) open.push_back(successor);
      }
    }
    states = seen.size();
    return fault_found_;
  }

  size_t states = 0;

 private:
  struct State {
    bool operator<(const State& other) const {
      return std::tie(clocks, posts) < std::tie(other.clocks, other.posts);
    }

    std::array<VectorClock, kRanks> clocks{};              // a rank's own entry is its next action
    std::array<std::vector<VectorClock>, kRanks> posts{};  // what each of its steps released
  };

  // As Channel does: claim, fill, post and receive.
  void add_step(int rank, int step, int reads) {
    const auto frees =
        static_cast<int>(group::step_that_frees(kFirstStep + step, kSlots) - kFirstStep) -
        (fault_ == Fault::kReusesEarly ? 1 : 0);
    std::vector<Action>& own = actions_[rank];
    for (int peer = 0; peer < kRanks; ++peer) {
      if (peer != rank && frees >= 0) own.push_back({Action::kWait, peer, frees});
    }
    own.insert(own.end(), {{Action::kWrite, rank, step}, {Action::kPost, rank, step}});
    for (int peer = 0; peer < kRanks; ++peer) {
      if ((reads >> peer & 1) != 0)
        own.insert(own.end(), {{Action::kWait, peer, step}, {Action::kRead, peer, step}});
    }
  }

  void add_successors(State state, int rank, std::vector<State>* next) {
    const Action action = actions_[rank][state.clocks[rank][rank]++];
    if (action.kind == Action::kWait) {
      const std::vector<VectorClock>& posts = state.posts[action.peer];
      for (size_t stored = action.step % kSlots; stored < posts.size(); stored += kSlots) {
        State after = state;
        const ModelFlag flag{&after.clocks[rank], fault_, static_cast<Step>(kFirstStep + stored),
                             posts[stored]};
        if (group::has_posted(flag, kFirstStep + action.step)) next->push_back(after);
      }
      return;
    }
    if (action.kind == Action::kPost) {
      ModelFlag flag{&state.clocks[rank], fault_};
      group::post(flag, kFirstStep + action.step);
      state.posts[rank].push_back(flag.released);
    } else {
      check_access(state, rank, action);
    }
    next->push_back(state);
  }

  // An access to a slot comes after those of earlier steps, and a read after its own step's write.
  void check_access(const State& state, int rank, const Action& access) {
    for (int other = 0; other < kRanks; ++other) {
      for (size_t i = state.clocks[rank][other]; other != rank && i < actions_[other].size(); ++i) {
        const Action& unordered = actions_[other][i];
        const bool conflicts =
            unordered.kind == (access.kind == Action::kRead ? Action::kWrite : Action::kRead) &&
            unordered.peer == access.peer && unordered.step % kSlots == access.step % kSlots;
        if (conflicts && unordered.step < access.step + (access.kind == Action::kRead ? 1 : 0))
          fault_found_ = "race";
      }
    }
  }

  const Fault fault_;
  std::array<std::vector<Action>, kRanks> actions_;
  std::string fault_found_;
};

const Program kPrograms[] = {
    Program(6, kAllreduce),
    Program(6, kReduceTo0),
    {kBroadcastFrom1, kBroadcastFrom1, kBroadcastFrom1, kReduceTo0, kAllreduce, kBroadcastFrom1},
    {kAllreduce, kReduceTo0, kBroadcastFrom1, kReduceTo0, kReduceTo0, kAllreduce}};

TEST(GroupModel, NoExecutionHasARaceOrADeadlock) {
  for (const Program& program : kPrograms) {
    Model model(program, Fault::kNone);
    EXPECT_EQ(model.explore(), "");
    EXPECT_GT(model.states, 1000U);
  }
}

TEST(GroupModel, EachPlantedFaultIsFound) {
  for (const Fault fault : {Fault::kNoRelease, Fault::kNoAcquire, Fault::kReusesEarly})
    EXPECT_EQ(Model(kPrograms[1], fault).explore(), "race");
}

}  // namespace
}  // namespace sheaf::test
