// Copies, batches, and tasks that depend on each other.
#include <cstring>
#include <numeric>

#include "config.h"
#include "support/oracle.h"
#include "support/place.h"

namespace sheaf::test {
namespace {

TEST_P(OnPlace, CopiesOfAnyLengthAndAlignment) {
  Random random = seeded_random();
  for (size_t bytes = 0; bytes < (1 << 20); bytes += 1 + bytes / 4) {
    Bytes image = random_bytes(random, 2 * bytes + 256);
    const size_t from = between(random, 0, 63);
    const size_t to = bytes + between(random, 64, 191);
    uint8_t* base = upload(image);
    ASSERT_OK(sheaf_copy(ex_, base + to, base + from, bytes));
    ASSERT_OK(sheaf_copy(ex_, base + to, base + to, bytes));
    std::memcpy(&image[to], &image[from], bytes);
    ASSERT_TRUE(download() == image) << bytes << " bytes from " << from << " to " << to;
  }
}

// Each pair is posted beside other tasks, so that on a GPU it runs in the merged kernel.
TEST_P(OnPlace, EveryKernelInABatch) {
  Random random = seeded_random();
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    for (const sheaf_op_t op : oracle::operators_for(dtype)) {
      Trial trial(dtype, op, between(random, 1, 6), 9000 / oracle::size_of(dtype), Layout::kListed);
      if (op == SHEAF_AVG) trial.alpha = 0.25;
      if (random() % 2 == 0) trial.skew(random);
      uint8_t* base = upload(trial.fill(random).image, trial.buffers());
      // The same trial, in three parts.
      const size_t cuts[] = {0, trial.count / 30, trial.count / 15, trial.count};
      std::vector<const void*> lists[3];
      std::vector<sheaf_reduce_item_t> items;
      for (size_t part = 0; part < 3; ++part) {
        uint8_t* start = base + cuts[part] * oracle::size_of(dtype);
        for (const size_t source : trial.sources) lists[part].push_back(start + source);
        items.push_back({start + trial.dst, lists[part].data(), lists[part].size(),
                         cuts[part + 1] - cuts[part]});
      }
      ASSERT_OK(sheaf_reduce_batch(ex_, items.data(), items.size(), dtype, op, trial.alpha));
      for (auto& list : lists) std::fill(list.begin(), list.end(), nullptr);
      ASSERT_TRUE(trial.matches(download(), trial.expected()));
    }
  }
}

// The lists are equal, nested, overlapping and apart. Their array is wiped once they are posted.
TEST_P(OnPlace, ItemsMayTakeTheirListsFromOneArray) {
  constexpr size_t kSources = 400;
  constexpr size_t kItems = 40;
  Random random = seeded_random();
  Bytes image = random_bytes(random, kSources + kItems);
  uint8_t* base = upload(image);
  std::vector<const void*> array(kSources);
  for (size_t j = 0; j < kSources; ++j) array[j] = base + j;
  std::vector<sheaf_reduce_item_t> items;
  for (size_t i = 0; i < kItems; ++i) {
    const size_t first = between(random, 0, 3) * 100 + between(random, 0, 4) * 10;
    const size_t length = between(random, 1, 5) * 10;
    items.push_back({base + kSources + i, &array[first], length, 1});
    image[kSources + i] = std::accumulate(&image[first], &image[first + length], 0) % 256;
  }
  ASSERT_OK(sheaf_reduce_batch(ex_, items.data(), kItems, SHEAF_UINT8, SHEAF_SUM, 1));
  std::fill(array.begin(), array.end(), nullptr);
  EXPECT_EQ(download(), image);
}

TEST_P(OnPlace, OneBadItemRefusesTheWholeBatch) {
  const Bytes image = {1, 2, 3, 4, 5, 6, 7, 8};
  uint8_t* base = upload(image);
  const void* srcs[] = {base + 4, nullptr};
  const auto reduce = [&](sheaf_reduce_item_t second, sheaf_op_t op = SHEAF_SUM) {
    const sheaf_reduce_item_t items[] = {{base, srcs, 1, 1}, second};
    return sheaf_reduce_batch(ex_, items, 2, SHEAF_FLOAT16, op, 1);
  };
  const auto copy = [&](sheaf_copy_item_t second) {
    const sheaf_copy_item_t items[] = {{base, base + 4, 1}, second};
    return sheaf_copy_batch(ex_, items, 2);
  };
  EXPECT_INVALID(reduce({base, srcs, 2, 1}), "in items[1], srcs[1] is NULL");
  EXPECT_INVALID(reduce({base, srcs, 0, 1}), "in items[1], n_srcs is 0");
  EXPECT_INVALID(reduce({base + 1, srcs, 1, 1}), "in items[1], dst is");
  EXPECT_ERROR(reduce({base, srcs, 1, 1}, SHEAF_BXOR), SHEAF_ERR_UNSUPPORTED, "op is bxor");
  EXPECT_INVALID(copy({base, nullptr, 1}), "in items[1], src is NULL");
  EXPECT_INVALID(copy({base, base + 1, 2}), "partly overlaps");
  EXPECT_INVALID(copy({base, base, SIZE_MAX}), "overflows");
  EXPECT_INVALID(sheaf_copy_batch(ex_, nullptr, 1), "items is NULL");
  EXPECT_INVALID(sheaf_copy_batch(ex_, nullptr, SHEAF_MAX_ITEMS + 1), "n_items is 65537");
  EXPECT_INVALID(sheaf_reduce_batch(ex_, nullptr, 0, SHEAF_INT8, SHEAF_SUM, 2), "alpha is 2");
  EXPECT_OK(sheaf_copy_batch(ex_, nullptr, 0));
  EXPECT_EQ(download(), image);
}

TEST_P(OnPlace, ALongBatch) {
  constexpr size_t kItems = 3000;
  Random random = seeded_random();
  Bytes image = random_bytes(random, 2 * kItems);
  uint8_t* base = upload(image);
  std::vector<sheaf_copy_item_t> items;
  for (size_t i = 0; i < kItems; ++i) {
    items.push_back({base + i, base + 2 * kItems - 1 - i, 1});
    image[i] = image[2 * kItems - 1 - i];
  }
  ASSERT_OK(sheaf_copy_batch(ex_, items.data(), items.size()));
  items.assign(kItems, {});
  EXPECT_EQ(download(), image);
}

TEST_P(OnHostMemory, AnItemMayOverwriteAnotherItemsList) {
  const uint8_t one = 1;
  const void* zeros[3] = {};
  const void* first[] = {zeros};
  const void* second[] = {&one, &one, &one};
  uint8_t sum = 0;
  const sheaf_reduce_item_t items[] = {{second, first, 1, sizeof second}, {&sum, second, 3, 1}};
  ASSERT_OK(sheaf_reduce_batch(ex_, items, 2, SHEAF_UINT8, SHEAF_SUM, 1));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(sum, 3);
}

TEST_P(OnGpu, IndependentItemsShareALaunch) {
  uint8_t* base = upload(Bytes(4000));
  std::vector<sheaf_copy_item_t> items;
  for (size_t i = 0; i < 20; ++i) items.push_back({base + 100 * i, base + 3000, 100});
  ASSERT_OK(sheaf_copy_batch(ex_, items.data(), items.size()));
  ASSERT_OK(sheaf_sync(ex_));
  EXPECT_EQ(counters_of(ex_).launches, 1U);
}

// Tasks of every size and kind on one small image, so that most read or overwrite part of what a
// recent one touched. They are all posted before anything is waited for.
class RandomProgram {
 public:
  static constexpr size_t kImageBytes = 700 << 10;

  RandomProgram(Random& random, uint8_t* base, Bytes* model)
      : random_(random), base_(base), model_(*model) {}

  sheaf_status_t post_something(sheaf_executor_t* ex) {
    const sheaf_op_t op = random_() % 2 == 0 ? SHEAF_SUM : SHEAF_BXOR;
    std::vector<std::vector<const void*>> lists(random_() % 4 == 0 ? between(random_, 2, 9) : 1);
    std::vector<sheaf_reduce_item_t> items;
    items.reserve(lists.size());
    for (auto& list : lists) items.push_back(draw(op, &list));
    const sheaf_reduce_item_t& item = items[0];
    if (items.size() > 1) {
      return sheaf_reduce_batch(ex, items.data(), items.size(), SHEAF_UINT8, op, 1);
    }
    if (item.n_srcs == 1) return sheaf_copy(ex, item.dst, item.srcs[0], item.count);
    if (item.n_srcs > 2 && stride_ != 0) {
      return sheaf_reduce_strided(ex, item.dst, item.srcs[0], item.srcs[1], item.n_srcs - 1,
                                  stride_, item.count, SHEAF_UINT8, op, 1);
    }
    return sheaf_reduce(ex, item.dst, item.srcs, item.n_srcs, item.count, SHEAF_UINT8, op, 1);
  }

 private:
  // Also applies the task to the model.
  sheaf_reduce_item_t draw(sheaf_op_t op, std::vector<const void*>* list) {
    const size_t rare = random_() % 40;
    const size_t bytes = rare == 0 ? 270 << 10 : between(random_, 1, rare < 8 ? 20000 : 1500);
    const size_t n = rare == 0 ? 1 : rare == 9 ? 130 : between(random_, 1, rare < 20 ? 11 : 2);
    const size_t span = std::min(kImageBytes, 12 * bytes + 20000) - bytes;
    const size_t dst = between(random_, 0, span);
    stride_ = random_() % 2 == 0 ? between(random_, 1, 99) : 0;

    std::vector<size_t> offsets(n);
    const auto clashes = [&](size_t at) {
      return at > span || (at != dst && at < dst + bytes && dst < at + bytes);
    };
    for (size_t j = 0; j < n;) {
      const bool follows = stride_ != 0 && j > 1;
      offsets[j] = follows              ? offsets[j - 1] + stride_
                   : random_() % 4 == 0 ? dst
                                        : between(random_, 0, span);
      j = !clashes(offsets[j]) ? j + 1 : follows ? 1 : j;
    }

    std::vector<const uint8_t*> sources;
    for (const size_t at : offsets) {
      sources.push_back(&model_[at]);
      list->push_back(base_ + at);
    }
    Bytes result(bytes);
    oracle::reduce(result.data(), sources, bytes, SHEAF_UINT8, op, 1);
    std::copy(result.begin(), result.end(), &model_[dst]);
    return {base_ + dst, list->data(), n, bytes};
  }

  Random& random_;
  uint8_t* base_;
  Bytes& model_;
  size_t stride_ = 0;  // of the last task drawn, or 0 if its sources lie anywhere
};

TEST_P(OnPlace, ChainsOfDependentTasks) {
  Random random = seeded_random();
  for (int round = 0; round < 30; ++round) {
    Bytes model = random_bytes(random, RandomProgram::kImageBytes);
    RandomProgram program(random, upload(model), &model);
    for (int i = 0; i < 30; ++i) ASSERT_OK(program.post_something(ex_));
    ASSERT_TRUE(download() == model) << "round " << round;
  }
}

// In one batch, so that the executor has every task at hand before it starts the first.
TEST_P(OnPlace, EachKindOfDependenceKeepsItsOrder) {
  Random random = seeded_random();
  for (const size_t bytes : {100, 9000, 30000}) {
    Bytes model = random_bytes(random, 12 * bytes);
    uint8_t* base = upload(model);
    std::vector<sheaf_copy_item_t> items;
    for (int i = 0; i < 100; ++i) {
      // Buffers of different tasks overlap by anything from one byte to all.
      const size_t length = random() % 2 == 0 ? bytes : between(random, 1, bytes);
      const size_t to = between(random, 0, 10) * (bytes - 1);
      const size_t from = between(random, 0, 10) * (bytes - 1);
      if (to < from + length && from < to + length) continue;
      items.push_back({base + to, base + from, length});
      std::memcpy(&model[to], &model[from], length);
      // Fresh values, or copying would soon make all the buffers alike.
      items.push_back({base + from, base + 11 * bytes + i % 50, length / 2});
      std::memcpy(&model[from], &model[11 * bytes + i % 50], length / 2);
    }
    ASSERT_OK(sheaf_copy_batch(ex_, items.data(), items.size()));
    ASSERT_TRUE(download() == model) << bytes;
  }
}

}  // namespace
}  // namespace sheaf::test
