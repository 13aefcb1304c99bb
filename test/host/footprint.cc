// What the CPU executors take from the heap and the stack, and what they do when they cannot.
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <set>

#include "config.h"
#include "cpu/simd/scratch.h"
#include "host/heap.h"
#include "support/expect.h"
#include "support/oracle.h"
#include "support/stripes.h"

#if !SHEAF_SANITIZED  // a sanitizer brings its own allocator and stack layout

namespace sheaf::test {
namespace {

struct Workload {
  Workload(size_t n_sources, size_t bytes) : src(bytes), dst(bytes), list(n_sources, src.data()) {}

  bool run(sheaf_executor_t* ex, sheaf_dtype_t dtype, sheaf_op_t op) {
    const size_t count = dst.size() / sheaf_dtype_size(dtype);
    return sheaf_reduce(ex, dst.data(), list.data(), list.size(), count, dtype, op, 0.5) == 0 &&
           sheaf_reduce_strided(ex, dst.data(), src.data(), src.data(), list.size() - 1, 0, count,
                                dtype, op, 1) == 0 &&
           sheaf_sync(ex) == 0;
  }

  std::vector<uint8_t> src;
  std::vector<uint8_t> dst;
  std::vector<const void*> list;
};

// Complex terms of every size, in short rows, which takes every path.
struct WideTotal {
  sheaf_status_t post(sheaf_executor_t* ex) {
    return sheaf_total_add_strided(ex, totals, terms, nullptr, 100, 0, 2, SHEAF_COMPLEX128);
  }

  sheaf_total_t totals[2] = {};
  double terms[4] = {1e300, 1e-300, -1e-300, 1e300};
};

// The most buffers, in every format by turns, as a weighted tree with a short last block.
struct LargestSum {
  LargestSum() {
    for (size_t j = 0; j < inputs.size(); ++j)
      inputs[j] = {static_cast<sheaf_format_t>(j / 8 % 9), 1, src.data(), src.data(), 0, 0};
  }

  sheaf_status_t post(sheaf_executor_t* ex) {
    const sheaf_output_t output{SHEAF_FORMAT_MXFP4, 1, dst.data(), &dst[kCount / 2], 0, 0};
    const sheaf_sum_options_t options{sizeof options,    src.data(), 3,    SHEAF_ORDER_TREE,
                                      SHEAF_SCALE_FLOOR, nullptr,    &flag};
    return sheaf_sum(ex, &output, 1, inputs.data(), inputs.size(), kCount, &options);
  }

  static constexpr size_t kCount = 1301;
  std::vector<float> src = std::vector<float>(kCount);
  std::vector<float> dst = src;
  std::vector<sheaf_input_t> inputs{SHEAF_MAX_SUM_BUFFERS - 1};
  int32_t flag = 0;
};

// Long enough to have its tables laid out.
struct WideProduct {
  sheaf_status_t post(sheaf_executor_t* ex) {
    const sheaf_coefficients_t matrix{src.data(), 4, inputs.size(), inputs.size(), 1};
    void* outputs[] = {dst.data(), &dst[src.size()], &dst[2 * src.size()], &dst[3 * src.size()]};
    return sheaf_multiply(ex, &matrix, inputs.data(), outputs, src.size(), 0);
  }

  std::vector<uint8_t> src = std::vector<uint8_t>(5001);
  std::vector<uint8_t> dst = std::vector<uint8_t>(4 * src.size());
  std::vector<const void*> inputs{252, src.data()};
};

TEST(Footprint, NoHeapAllocation) {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  sheaf_executor_t* direct = nullptr;
  for (sheaf_executor_t** ex : {static_cast<sheaf_executor_t**>(nullptr), &direct}) {
    // The NULL executor goes first, so that the library's first call is counted too.
    if (ex != nullptr) {
      const long before = heap::allocations();
      ASSERT_OK(sheaf_executor_create(&params, ex));
      ASSERT_GT(heap::allocations(), before) << "the library's allocations are not being counted";
    }
    Workload works[] = {{1, 16}, {65536, 80}, {3, 20 << 20}};
    for (Workload& work : works) {
      for (const sheaf_dtype_t dtype : oracle::all_types()) {
        const long before = heap::allocations();
        const bool ran = work.run(direct, dtype, SHEAF_AVG);
        ASSERT_EQ(heap::allocations(), before) << sheaf_dtype_name(dtype);
        ASSERT_TRUE(ran) << sheaf_last_error();
      }
    }
    LargestSum sum;
    WideProduct product;
    WideTotal total;
    const long before = heap::allocations();
    const bool ran = sum.post(direct) == SHEAF_OK && total.post(direct) == SHEAF_OK &&
                     product.post(direct) == SHEAF_OK;
    ASSERT_EQ(heap::allocations(), before);
    ASSERT_TRUE(ran) << sheaf_last_error();
  }
  EXPECT_OK(sheaf_executor_destroy(direct));
}

sheaf_executor_params_t thread_params() {
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.mode = SHEAF_MODE_THREAD;
  params.workers = 2;
  params.queue_depth = 16;
  return params;
}

TEST(Footprint, AQueueUsesNoHeapUpTo128Pointers) {
  const sheaf_executor_params_t params = thread_params();
  sheaf_executor_t* ex = nullptr;
  Workload works[] = {{2, 64}, {128, 64}, {3, 1 << 20}};
  uint8_t* dst = works[0].dst.data();
  const std::vector<sheaf_copy_item_t> copies(64, {dst, works[0].src.data(), 64});
  const std::vector<sheaf_reduce_item_t> reductions(32, {dst, works[1].list.data(), 3, 64});
  LargestSum sum;
  WideProduct product;
  WideTotal total;
  ASSERT_OK(sheaf_executor_create(&params, &ex));

  const long before = heap::allocations();
  bool ran = true;
  for (int round = 0; round < 100; ++round) {
    ran &= sheaf_copy_batch(ex, copies.data(), copies.size()) == SHEAF_OK;
    ran &= sheaf_reduce_batch(ex, reductions.data(), 32, SHEAF_INT8, SHEAF_SUM, 1) == SHEAF_OK;
    ran &= sum.post(ex) == SHEAF_OK && total.post(ex) == SHEAF_OK && product.post(ex) == SHEAF_OK;
    for (Workload& work : works) ran &= work.run(ex, SHEAF_FLOAT32, SHEAF_AVG);
  }
  EXPECT_EQ(heap::allocations(), before);
  EXPECT_TRUE(ran) << sheaf_last_error();
  EXPECT_OK(sheaf_executor_destroy(ex));
}

TEST(Footprint, EachAllocationFailsInTurn) {
  const sheaf_executor_params_t params = thread_params();
  const uint8_t one = 1;
  uint8_t sum = 0;
  const std::vector<const void*> list(1001, &one);
  const std::vector<sheaf_reduce_item_t> items(70, {&sum, list.data(), list.size(), 1});
  const auto run = [&] {
    sheaf_executor_t* ex = nullptr;
    sum = 0;
    sheaf_status_t status = sheaf_executor_create(&params, &ex);
    if (status != SHEAF_OK) return status;
    status = sheaf_reduce_batch(ex, items.data(), items.size(), SHEAF_UINT8, SHEAF_SUM, 1);
    return sheaf_executor_destroy(ex) == SHEAF_OK ? status : SHEAF_ERR_DEVICE;
  };
  ASSERT_OK(run());  // the C library keeps some memory for each thread's stack

  int failures = 0;
  for (bool failed = true; failed; failures += failed ? 1 : 0) {
    const long blocks = heap::live_blocks();
    heap::fail_after(failures);
    const sheaf_status_t status = run();
    failed = heap::stop_failing();
    ASSERT_EQ(heap::live_blocks(), blocks) << "at allocation " << failures;
    EXPECT_ERROR(status, failed ? SHEAF_ERR_NO_MEMORY : SHEAF_OK, "");
    EXPECT_EQ(sum, failed ? 0 : 1001 % 256);
  }
  EXPECT_GT(failures, 8);
}

// Runs on a painted stack, and measures how much of the paint is gone.
size_t stack_used(std::function<void()> work) {
  std::vector<uint8_t> stack(size_t{1} << 20, 0xA5);
  const uint8_t* top = nullptr;
  std::function<void()> measured = [&] {
    top = static_cast<const uint8_t*>(__builtin_frame_address(0));
    work();
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const auto body = [](void* argument) -> void* {
    (*static_cast<std::function<void()>*>(argument))();
    return nullptr;
  };
  pthread_t thread{};
  EXPECT_EQ(pthread_create(&thread, &attributes, body, &measured), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return top -
         &*std::find_if(stack.begin(), stack.end(), [](uint8_t byte) { return byte != 0xA5; });
}

TEST(Footprint, StackIsLevel) {
  const auto used_by = [](Workload work) {
    return stack_used([&] { EXPECT_TRUE(work.run(nullptr, SHEAF_BFLOAT16, SHEAF_AVG)); });
  };
  const size_t least = used_by({2, 1000});
  EXPECT_LE(used_by({65536, 1000}), least + 1024);
  EXPECT_LE(used_by({2, 64 << 20}), least + 1024);
}

// The manual gives this figure. With what the C library keeps there, it fits a stack of 16 KiB.
TEST(Footprint, NoCallNeedsMoreThan10KiBOfStack) {
  sheaf_executor_params_t params = thread_params();
  sheaf_executor_t* queued = nullptr;
  sheaf_executor_t* direct = nullptr;
  ASSERT_OK(sheaf_executor_create(&params, &queued));
  params = {};
  params.size = sizeof params;
  ASSERT_OK(sheaf_executor_create(&params, &direct));
  Random random = seeded_random();
  Workload work(200, 5000);
  const std::vector<sheaf_copy_item_t> copies(300, {work.dst.data(), work.src.data(), 64});
  const std::vector<sheaf_reduce_item_t> items(300, {work.dst.data(), work.list.data(), 3, 64});
  for (sheaf_executor_t* ex : {static_cast<sheaf_executor_t*>(nullptr), direct, queued}) {
    const auto fits = [&](const std::function<sheaf_status_t()>& call) {
      sheaf_status_t status = SHEAF_OK;
      const size_t used = stack_used([&] { status = call(); });
      EXPECT_OK(status);
      EXPECT_OK(sheaf_sync(ex));
      return used <= 10240 ? testing::AssertionSuccess() : testing::AssertionFailure() << used;
    };
    EXPECT_TRUE(fits(
        [&] { return work.run(ex, SHEAF_FLOAT8_E4M3, SHEAF_AVG) ? SHEAF_OK : SHEAF_ERR_DEVICE; }));
    LargestSum sum;
    WideProduct product;
    EXPECT_TRUE(fits([&] { return sum.post(ex); }));
    EXPECT_TRUE(fits([&] { return product.post(ex); }));
    WideTotal total;
    EXPECT_TRUE(fits([&] { return total.post(ex); }));
    for (const size_t n : {1, 32, 64, 300}) {
      EXPECT_TRUE(fits([&] { return sheaf_copy_batch(ex, copies.data(), n); })) << n;
      EXPECT_TRUE(fits([&] {
        return sheaf_reduce_batch(ex, items.data(), n, SHEAF_INT8, SHEAF_SUM, 1);
      })) << n;
    }
    for (const auto& [k, m] : {std::pair{4U, 2U}, {200U, 56U}}) {
      const Code code(k, m);
      Stripes stripes(code, 3000, random);
      const std::vector<void*> shards = stripes.pointers(stripes.image.data());
      const sheaf_stripes_t layout = stripes.layout(stripes.image.data());
      const Bytes present = present_without({0, k}, k + m);
      sheaf_verdict_t verdict = 0;
      EXPECT_TRUE(fits([&] { return sheaf_encode(ex, code, shards.data(), 3000); })) << k;
      EXPECT_TRUE(fits([&] { return sheaf_encode_strided(ex, code, &layout); })) << k;
      EXPECT_TRUE(fits([&] {
        return sheaf_reconstruct(ex, code, shards.data(), present.data(), 3000);
      })) << k;
      EXPECT_TRUE(fits([&] { return sheaf_verify(ex, code, shards.data(), 3000, &verdict); })) << k;
      *stripes.shard(1) ^= 1;
      EXPECT_TRUE(fits([&] { return sheaf_locate(ex, code, shards.data(), 3000, &verdict); })) << k;
    }
  }
  EXPECT_OK(sheaf_executor_destroy(direct));
  EXPECT_OK(sheaf_executor_destroy(queued));
}

TEST(Footprint, NoScratchBlockIsLentTwice) {
  for (int round = 0; round < 2; ++round) {
    std::deque<cpu::Scratch> held;
    std::set<void*> blocks;
    while (held.size() < cpu::Scratch::kBlocks + 5) blocks.insert(held.emplace_back().get());
    EXPECT_EQ(held[cpu::Scratch::kBlocks].get(), nullptr);
    EXPECT_EQ(blocks.size(), cpu::Scratch::kBlocks + 1);
  }
}

size_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<size_t>(usage.ru_maxrss) << 10;
}

// A copy of the list for each item would be 500 MiB, twice over.
TEST(Footprint, ItemsThatShareAListShareItsCopy) {
  const sheaf_executor_params_t params = thread_params();
  const uint8_t one = 1;
  std::vector<uint8_t> sums(65536);
  const std::vector<const void*> list(1000, &one);
  std::vector<sheaf_reduce_item_t> items;
  items.reserve(sums.size());
  for (uint8_t& sum : sums) items.push_back({&sum, list.data(), list.size(), 1});
  sheaf_executor_t* ex = nullptr;
  ASSERT_OK(sheaf_executor_create(&params, &ex));
  const size_t before = peak_resident_bytes();
  EXPECT_OK(sheaf_reduce_batch(ex, items.data(), items.size(), SHEAF_UINT8, SHEAF_SUM, 1));
  EXPECT_OK(sheaf_executor_destroy(ex));
  EXPECT_LT(peak_resident_bytes() - before, size_t{32} << 20);
  EXPECT_EQ(sums, std::vector<uint8_t>(sums.size(), 1000 % 256));
}

}  // namespace
}  // namespace sheaf::test

#else
TEST(Footprint, Measured) { GTEST_SKIP() << "a sanitizer hides the allocator and the stack"; }
#endif
