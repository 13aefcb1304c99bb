// Times several pieces of work by turns, so that a noisy machine slows them all alike.
#pragma once

#include <benchmark/benchmark.h>

#include <vector>

#include "rig.h"

namespace sheaf::bench {

class Race {
 public:
  // Each iteration of the benchmark is one turn for everyone. Its time is the first contender's.
  Race(benchmark::State& state, const Rig& rig, const std::vector<Work>& contenders);

  // Both are medians over the turns.
  double seconds(size_t contender) const;
  double speed_ratio(size_t contender, size_t other) const;

 private:
  std::vector<std::vector<double>> seconds_;  // of one run, by contender and turn
};

// Registers a benchmark that holds a Race. An exception becomes the benchmark's error.
void register_race(const std::string& name, std::function<void(benchmark::State&)> body);

void set_turns(int turns);
bool any_race_failed();

}  // namespace sheaf::bench
