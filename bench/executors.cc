// What the executor thread and the persistent kernel cost, and what they save.
#include <unistd.h>

#include <ctime>
#include <fstream>

#include "locked_queue.h"
#include "race.h"
#include "suites.h"
#include "summary.h"

namespace sheaf::bench {
namespace {

constexpr unsigned kDepth = 1024;
constexpr Shape kTiny{SHEAF_FLOAT32, SHEAF_SUM, 2, 64};
constexpr Shape kSmall{SHEAF_FLOAT32, SHEAF_SUM, 2, 4 << 10};

// `times` posts, then one wait.
Work all_then_wait(const Rig& rig, const Work& posts) {
  return [&rig, posts](size_t times) {
    posts(times);
    must(sheaf_sync(rig.executor()));
  };
}

// A wait after each post.
Work each_waited_for(const Work& posts_then_wait) {
  return repeated([posts_then_wait] { posts_then_wait(1); });
}

// The peer's thread calls the same kernel, on the NULL executor.
struct PeerTask {
  void operator()() const {
    must(sheaf_reduce(nullptr, dst, sources, 2, kTiny.count(), kTiny.dtype, kTiny.op, 1));
  }

  void* dst;
  const void* sources[2];
};

void race_locked_queue(benchmark::State& state, bool round_trip) {
  Rig rig(SHEAF_CPU, {SHEAF_MODE_THREAD, 1, kDepth});
  const Operands operands(rig, kTiny, kGap);
  LockedQueue<PeerTask> peer(kDepth);
  const PeerTask task{operands.dst, {operands.first, operands.first + operands.stride}};
  std::vector<Work> contenders = {all_then_wait(rig, operands.listed()), [&](size_t times) {
                                    for (size_t i = 0; i < times; ++i) peer.post(task);
                                    peer.sync();
                                  }};
  if (round_trip) contenders = {each_waited_for(contenders[0]), each_waited_for(contenders[1])};
  const Race race(state, rig, contenders);
  const std::string measure = round_trip ? "round trips" : "tasks";
  record_figure("cpu: million " + measure + " a second", 1e-6 / race.seconds(0));
  record_figure("cpu: million " + measure + " a second, locked queue", 1e-6 / race.seconds(1));
  record_ratio("cpu: " + measure + " over a locked queue", kTiny.name(), race.speed_ratio(0, 1));
}

void race_workers(benchmark::State& state, const Shape& shape) {
  Rig two(SHEAF_CPU, {SHEAF_MODE_THREAD, 2});
  const Rig one(SHEAF_CPU, {SHEAF_MODE_THREAD, 1});
  const Operands operands(two, shape, kGap);
  const Race race(
      state, two,
      {all_then_wait(two, operands.listed()), all_then_wait(one, operands.listed(one))});
  record_ratio("cpu: two workers over one", shape.name(), race.speed_ratio(0, 1));
}

// Against a launch on the calling thread, with the vendor's own wait for the stream.
void race_direct_launch(benchmark::State& state, const Rig& direct, sheaf_mode_t mode,
                        bool round_trip) {
  Rig rig(direct.backend(), {mode});
  const Operands operands(rig, kSmall, kGap);
  std::vector<Work> contenders = {all_then_wait(rig, operands.listed()),
                                  all_then_wait(direct, operands.listed(direct))};
  if (round_trip) contenders = {each_waited_for(contenders[0]), each_waited_for(contenders[1])};
  const Race race(state, rig, contenders);
  const std::string measure = std::string(rig.name()) + ": " + rig.mode_name() +
                              (round_trip ? " post to done" : " chain of tasks");
  record_figure(measure + ", microseconds", 1e6 * race.seconds(0));
  record_ratio(measure + " over launches", kSmall.name(), race.speed_ratio(0, 1));
}

double process_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The time includes the spinning that follows the last task.
void measure_idling(benchmark::State& state, sheaf_backend_t backend, sheaf_mode_t mode) {
  constexpr double kTurnSeconds = 0.1;
  Rig rig(backend, {mode, 2});
  Operands(rig, {SHEAF_FLOAT32, SHEAF_SUM, 2, rig.is_gpu() ? kSmall.bytes : 1 << 20}, kGap)
      .listed()(1);
  must(sheaf_sync(rig.executor()));
  const double start = process_seconds();
  for ([[maybe_unused]] const auto turn : state) {
    std::this_thread::sleep_for(std::chrono::duration<double>(kTurnSeconds));
    state.SetIterationTime(kTurnSeconds);
  }
  record_figure(
      std::string(rig.name()) + ": idle " + rig.mode_name() + " executor, % of a core",
      100 * (process_seconds() - start) / (kTurnSeconds * static_cast<double>(state.iterations())));
}

// Anonymous pages alone: the rest is code, which comes and goes with the page cache.
double private_kibibytes() {
  std::ifstream status("/proc/self/smaps_rollup");
  std::string word;
  double kibibytes = 0;
  while (status >> word && word != "Anonymous:") continue;
  status >> kibibytes;
  return kibibytes;
}

void measure_growth(benchmark::State& state) {
  constexpr size_t kFirst = 100'000;
  constexpr size_t kAll = 10'000'000;
  Rig rig(SHEAF_CPU, {SHEAF_MODE_THREAD, 1, kDepth});
  const Work work =
      all_then_wait(rig, Operands(rig, {SHEAF_FLOAT32, SHEAF_SUM, 3, 64}, kGap).listed());
  private_kibibytes();  // its own buffer is not the executor's
  work(kFirst);
  const double before = private_kibibytes();
  for ([[maybe_unused]] const auto turn : state) {
    const auto start = std::chrono::steady_clock::now();
    work((kAll - kFirst) / state.max_iterations + 1);
    state.SetIterationTime(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  record_figure("cpu: KiB gained from 100,000 to 10 million tasks", private_kibibytes() - before);
}

}  // namespace

void register_executors(Rig& rig) {
  const auto add = [&rig](const std::string& name, auto body, auto... arguments) {
    register_race(std::string("executors/") + rig.name() + "/" + name,
                  [=](benchmark::State& state) { body(state, arguments...); });
  };
  add("idle/thread", measure_idling, rig.backend(), SHEAF_MODE_THREAD);
  if (rig.is_gpu()) {
    add("idle/persistent", measure_idling, rig.backend(), SHEAF_MODE_PERSISTENT);
    add("round_trip/persistent", race_direct_launch, std::cref(rig), SHEAF_MODE_PERSISTENT, true);
    add("round_trip/thread", race_direct_launch, std::cref(rig), SHEAF_MODE_THREAD, true);
    add("chain/persistent", race_direct_launch, std::cref(rig), SHEAF_MODE_PERSISTENT, false);
    return;
  }
  add("throughput", race_locked_queue, false);
  add("round_trip", race_locked_queue, true);
  add("growth", measure_growth);
  for (const Shape& shape : {Shape{SHEAF_FLOAT8_E4M3, SHEAF_SUM, 4, 4 << 20},
                             Shape{SHEAF_FLOAT8_E5M2, SHEAF_SUM, 4, 4 << 20},
                             Shape{SHEAF_BFLOAT16, SHEAF_AVG, 3, 2 << 20}}) {
    add("workers/" + shape.name(), race_workers, shape);
  }
}

}  // namespace sheaf::bench
