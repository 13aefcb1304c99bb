// The five kinds of task, and what becomes of one that Sheaf refuses.
#include "ucc/fixture.h"

namespace sheaf::test {
namespace {

using Words = std::vector<int32_t>;

constexpr ucc::Operator kUccAverage = 12;
constexpr std::pair<ucc::Type, sheaf_dtype_t> kTypes[] = {
    {0, SHEAF_INT8},        {8, SHEAF_INT16},       {16, SHEAF_INT32},   {24, SHEAF_INT64},
    {40, SHEAF_UINT8},      {48, SHEAF_UINT16},     {56, SHEAF_UINT32},  {64, SHEAF_UINT64},
    {80, SHEAF_FLOAT16},    {88, SHEAF_FLOAT32},    {96, SHEAF_FLOAT64}, {104, SHEAF_BFLOAT16},
    {120, SHEAF_COMPLEX64}, {128, SHEAF_COMPLEX128}};
constexpr std::pair<ucc::Operator, sheaf_op_t> kOperators[] = {
    {0, SHEAF_SUM},  {1, SHEAF_PROD}, {2, SHEAF_MAX},          {3, SHEAF_MIN},
    {4, SHEAF_LAND}, {5, SHEAF_LOR},  {6, SHEAF_LXOR},         {7, SHEAF_BAND},
    {8, SHEAF_BOR},  {9, SHEAF_BXOR}, {kUccAverage, SHEAF_SUM}};

// Without the flag, alpha is rubbish. `list` receives a list that is too long for the task.
ucc::TaskArguments describe(const Trial& trial, uint8_t* base, ucc::Type type, ucc::Operator op,
                            std::vector<const void*>* list) {
  const bool is_strided = trial.layout == Layout::kStrided;
  ucc::TaskArguments task = task_of(is_strided ? ucc::kReduceStrided : ucc::kReduce);
  task.flags = trial.alpha != 1 ? 1 : 0;
  const double alpha = trial.alpha != 1 ? trial.alpha : -5;
  const std::vector<size_t>& at = trial.sources;
  const auto n = static_cast<uint16_t>(at.size());
  if (is_strided) {
    task.strided = {base + trial.dst,
                    base + at[0],
                    n > 1 ? base + at[1] : nullptr,
                    n > 2 ? at[2] - at[1] : 0,
                    trial.count,
                    alpha,
                    type,
                    op,
                    static_cast<uint16_t>(n - 1)};
    return task;
  }
  task.reduce = {base + trial.dst, {}, trial.count, alpha, type, op, n};
  list->clear();
  for (const size_t offset : at) list->push_back(base + offset);
  if (n <= 9) {
    std::copy(list->begin(), list->end(), task.reduce.sources);
  } else {
    task.flags |= 2;
    task.reduce.long_list = list->data();
  }
  return task;
}

TEST_P(OnComponent, EveryTypeAndOperatorInBothLayouts) {
  Random random = seeded_random();
  std::vector<const void*> list;
  ASSERT_EQ(calls().start(executor_, nullptr), 0);
  for (const auto& [type, dtype] : kTypes) {
    for (const auto& [op, sheaf_op] : kOperators) {
      if (sheaf_op_supported(dtype, sheaf_op) == 0) continue;
      for (const Layout layout : kLayouts) {
        Trial trial(dtype, sheaf_op, between(random, 1, 12), between(random, 0, 300), layout);
        trial.skew(random).fill(random);
        if (between(random, 0, 1) == 1) {
          trial.dst = trial.sources[between(random, 0, trial.sources.size() - 1)];
        }
        if (op == kUccAverage && layout == Layout::kStrided) trial.alpha = 1.0 / 3;
        uint8_t* base = upload(trial.image.data(), trial.image.size());
        ASSERT_EQ(run(describe(trial, base, type, op, &list)), 0);
        // On the CPU, a complex product is stock's, and the mock writes nothing.
        const bool is_stocks = backend_ == SHEAF_CPU && dtype >= SHEAF_COMPLEX64 &&
                               sheaf_op == SHEAF_PROD && trial.sources.size() > 1;
        ASSERT_EQ(mock_ucc::tasks_taken.exchange(0), is_stocks ? 1 : 0);
        ASSERT_TRUE(trial.matches(download(), is_stocks ? trial.image : trial.expected()));
      }
    }
  }
  EXPECT_EQ(calls().stop(executor_), 0);
}

TEST_P(OnComponent, AnAverageIsDividedOnce) {
  int32_t* words = upload(Words{60, 30, 0});
  ucc::TaskArguments task = sum_of_words(words);
  task.strided.op = kUccAverage;
  ASSERT_EQ(run(task), 0);
  EXPECT_EQ(download_words()[2], 90);
  task.flags = 1;
  task.strided.alpha = 1.0 / 3;
  ASSERT_EQ(run(task), 0);
  EXPECT_EQ(download_words()[2], 30);
}

TEST_P(OnComponent, ManyDestinations) {
  int32_t* words = upload(Words{1, 2, 3, 10, 20, 30, 0, 0, 0});
  ucc::TaskArguments task = task_of(ucc::kReducePairs);
  task.pairs = {{words + 6, nullptr, words + 2},
                {words, nullptr, words + 2},
                {words + 3, nullptr, words + 5},
                {2, 0, 1},
                kUccInt32,
                kUccAverage,
                3};
  ASSERT_EQ(run(task), 0);
  EXPECT_EQ(download_words(), (Words{1, 2, 33, 10, 20, 30, 11, 22, 0}));
}

TEST_P(OnComponent, CopiesCountBytes) {
  int32_t* words = upload(Words{1, 2, 3, 0, 0, 0, 0, 0});
  ucc::TaskArguments one = task_of(ucc::kCopy);
  one.copy = {words, words + 3, 8};
  ASSERT_EQ(run(one), 0);
  one.copy = {nullptr, nullptr, 0};
  ASSERT_EQ(run(one), 0);
  ucc::TaskArguments many = task_of(ucc::kCopyMany);
  many.copies = {{words + 2, nullptr, words}, {words + 6, nullptr, words + 7}, {4, 0, 4}, 3};
  ASSERT_EQ(run(many), 0);
  EXPECT_EQ(download_words(), (Words{1, 2, 3, 1, 2, 0, 3, 1}));
}

TEST_P(OnComponent, WhatSheafLacksGoesToStock) {
  int32_t* words = upload(Words(16));
  std::vector<ucc::TaskArguments> tasks(6, sum_of_words(words));
  tasks[0].strided.type = 72;   // unsigned 128 bits
  tasks[1].strided.type = 112;  // long double
  tasks[2].strided.type = 136;  // and its complex type
  tasks[3].strided.op = 10;     // MAXLOC
  tasks[4].strided.dst = reinterpret_cast<uint8_t*>(words + 4) + 1;
  tasks[5].flags = 1;
  tasks[5].strided.alpha = 2.5;
  tasks.push_back(task_of(ucc::kReduce));
  tasks.back().reduce = {words, {{words, words}}, 1, 1, 112, kUccSum, 2};
  tasks.push_back(task_of(ucc::kReducePairs));
  tasks.back().pairs = {{words}, {words}, {words}, {1}, 112, kUccSum, 1};
  ASSERT_EQ(calls().start(executor_, nullptr), 0);
  int taken = 0;
  for (const ucc::TaskArguments& task : tasks) {
    EXPECT_EQ(run(task), 0);
    EXPECT_EQ(mock_ucc::tasks_taken, ++taken);
  }
  EXPECT_EQ(calls().stop(executor_), 0);
}

TEST_P(OnComponent, AFailedTaskFailsStopUntilTheNextStart) {
  int32_t* words = upload(Words{1, 2, 0, 0});
  std::vector<ucc::TaskArguments> tasks(4, sum_of_words(words));
  tasks[0].strided.count = 2;  // the destination overlaps a source
  tasks[1].strided.type = 32;  // stock refuses it too
  tasks[2].strided.first = nullptr;
  tasks[3].kind = static_cast<ucc::TaskKind>(17);
  for (const ucc::TaskKind kind : {ucc::kReduce, ucc::kReducePairs, ucc::kCopyMany}) {
    tasks.push_back(task_of(kind));  // with too many buffers
  }
  const std::string printed = printed_by([&] {
    for (const ucc::TaskArguments& task : tasks) {
      ASSERT_EQ(calls().start(executor_, nullptr), 0);
      const ucc::Status status = run(task);
      EXPECT_LT(status, 0);
      EXPECT_EQ(calls().stop(executor_), status);
    }
  });
  EXPECT_TRUE(says_once(printed, "partly overlaps"));
  EXPECT_EQ(mock_ucc::tasks_taken, 0);
  EXPECT_EQ(download_words(), (Words{1, 2, 0, 0}));
  ASSERT_EQ(calls().start(executor_, nullptr), 0);
  EXPECT_EQ(run(sum_of_words(words)), 0);
  EXPECT_EQ(calls().stop(executor_), 0);
}

TEST_P(OnComponent, ThreadsShareAnExecutor) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 200;
  int32_t* words = upload(Words(3 * kThreads, 1));
  ASSERT_EQ(calls().start(executor_, nullptr), 0);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int t = 0; t < kThreads; ++t) {
    threads.emplace_back([&, t] {
      ucc::TaskArguments task = sum_of_words(words + 3 * t);
      task.strided.first = task.strided.dst;
      for (int i = 0; i < kRounds; ++i) EXPECT_EQ(run(task), 0);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(calls().stop(executor_), 0);
  for (int t = 0; t < kThreads; ++t) EXPECT_EQ(download_words()[3 * t + 2], 1 + kRounds);
}

TEST_P(OnComponent, ItWorksAgainAfterFinalize) {
  ASSERT_EQ(calls().destroy(std::exchange(executor_, nullptr)), 0);
  ASSERT_EQ(component_->calls().finalize(), 0);
  ASSERT_EQ(component_->calls().init(nullptr), 0);
  executor_ = create();
  ASSERT_EQ(run(sum_of_words(upload(Words{1, 2, 0}))), 0);
  EXPECT_EQ(download_words()[2], 3);
}

}  // namespace
}  // namespace sheaf::test
