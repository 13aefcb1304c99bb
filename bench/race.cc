#include "race.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace sheaf::bench {
namespace {

// Long enough to hide the clock and the final wait, and short enough to dodge most noise.
constexpr double kTurnSeconds = 2e-3;

int turns_per_race = 15;
bool failed = false;

double time_runs(const Rig& rig, const Work& work, size_t times) {
  const auto start = std::chrono::steady_clock::now();
  work(times);
  must(sheaf_sync(rig.executor()));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(times);
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

Race::Race(benchmark::State& state, const Rig& rig, const std::vector<Work>& contenders)
    : seconds_(contenders.size()) {
  std::vector<size_t> runs;
  for (const Work& work : contenders) {
    time_runs(rig, work, 1);
    size_t times = 1;
    while (time_runs(rig, work, times) * static_cast<double>(times) < kTurnSeconds) times *= 2;
    runs.push_back(times);
  }
  for ([[maybe_unused]] const auto turn : state) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      time_runs(rig, contenders[i], 1);  // puts the caches as this contender would have them
      seconds_[i].push_back(time_runs(rig, contenders[i], runs[i]));
    }
    state.SetIterationTime(seconds_[0].back());
  }
}

double Race::seconds(size_t contender) const { return median(seconds_[contender]); }

double Race::speed_ratio(size_t contender, size_t other) const {
  std::vector<double> ratios = seconds_[other];
  for (size_t turn = 0; turn < ratios.size(); ++turn) ratios[turn] /= seconds_[contender][turn];
  return median(ratios);
}

void register_race(const std::string& name, std::function<void(benchmark::State&)> body) {
  const auto guarded = [body = std::move(body)](benchmark::State& state) {
    try {
      body(state);
    } catch (const std::exception& error) {
      failed = true;
      std::fprintf(stderr, "sheaf_bench: %s\n", error.what());
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), guarded)
      ->Iterations(turns_per_race)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void set_turns(int turns) { turns_per_race = turns; }

bool any_race_failed() { return failed; }

}  // namespace sheaf::bench
