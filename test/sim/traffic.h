// What each load and store of a warp touches: a profiler for the simulated device.
//
// The simulator has no program counter. It takes the n-th access of one width and direction by each
// lane for one instruction, counting from the last barrier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#pragma GCC visibility push(default)
namespace sim {

enum class Direction { kLoad, kStore };

constexpr size_t kSectorBytes = 32;
constexpr size_t kLineBytes = 128;

struct MemoryInstruction {
  Direction direction;
  size_t width;  // the bytes of one lane
  size_t lanes;  // that took part, which is at least one
  uintptr_t lowest_address;
  size_t bytes;  // each counted once
  size_t sectors;
  size_t lines;
};

// For tests. Call these while the device is idle. A warp's instructions are together, and in order.
void start_counting();
std::vector<MemoryInstruction> stop_counting();

bool is_counting();

// Gathers the accesses of one warp's lanes into instructions.
class WarpTraffic {
 public:
  void add(unsigned lane, Direction direction, bool is_active, const void* address, size_t width);
  // Reports the instructions, and starts again.
  void flush();

 private:
  struct Gathered {
    Direction direction;
    size_t width;
    std::vector<uintptr_t> addresses;
  };
  using Key = std::tuple<Direction, size_t, size_t>;  // the second is the width

  std::map<Key, size_t> executed_;  // by lane
  std::map<Key, size_t> places_;    // in `gathered_`, by the count of such accesses before
  std::vector<Gathered> gathered_;
};

}  // namespace sim
#pragma GCC visibility pop
