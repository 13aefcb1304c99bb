// Users' own operators, from templates and from callbacks.
#include <cstring>

#include "support/hold.h"
#include "support/operators.h"
#include "support/place.h"

namespace sheaf::test {
namespace {

// Stir again, over words of any width, as a callback and as the oracle.
struct Shape {
  size_t size;
  size_t word;
  std::atomic<int> releases{0};
};

void stir(void* results, const void* next, size_t count, void* context) {
  const Shape& shape = *static_cast<Shape*>(context);
  EXPECT_EQ(shape.releases, 0);
  for (size_t start = 0; start < count * shape.size; start += shape.size) {
    uint8_t* element = static_cast<uint8_t*>(results) + start;
    const Bytes old(element, element + shape.size);
    for (size_t at = 0; at < shape.size; at += shape.word) {
      uint64_t a = 0, b = 0;
      std::memcpy(&a, &old[(at + shape.word) % shape.size], shape.word);
      std::memcpy(&b, static_cast<const uint8_t*>(next) + start + at, shape.word);
      a = a * 31 + b;
      std::memcpy(element + at, &a, shape.word);
    }
  }
}

struct Registered {
  // From templates, with the kernels of a vendor's driver if there is one.
  Registered(size_t which, const Driver* driver) {
    driver != nullptr ? driver->add_kernels(which, &params) : add_test_kernels(which, &params);
    add();
  }
  // A callback.
  Registered(size_t size, size_t word) {
    params.size = sizeof params;
    params.element_size = size;
    params.element_alignment = word;
    params.combine = stir;
    add();
  }
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() { sheaf_op_release(op); }

  void add() {
    shape.size = params.element_size;
    shape.word = params.element_alignment;
    params.name = "stir";
    params.context = &shape;
    params.released = [](void* context) { ++static_cast<Shape*>(context)->releases; };
    must(sheaf_op_register(&params, &op));
  }

  sheaf_op_params_t params{};
  Shape shape{};
  sheaf_op_t op{};
};

// The sources, then room for a destination, at one stride in one image.
struct Job {
  Job(Random& random, Registered& own, size_t n_sources, size_t count, bool is_skewed)
      : own(own), n_sources(n_sources), count(count), bytes(count * own.shape.size) {
    const auto skew = [&] { return is_skewed ? between(random, 0, 15) * own.shape.word : 0; };
    first = 256 + skew();
    stride = (bytes / 256 + 1) * 256 + skew();
    dst = first + n_sources * stride;
    image = random_bytes(random, dst + stride + 256);
  }

  sheaf_status_t post(sheaf_executor_t* ex, uint8_t* base, Layout layout) const {
    if (layout == Layout::kStrided) {
      return sheaf_reduce_strided(ex, base + dst, base + first, base + first + stride,
                                  n_sources - 1, stride, count, SHEAF_CUSTOM, own.op, 1);
    }
    std::vector<const void*> list;
    for (size_t j = 0; j < n_sources; ++j) list.push_back(base + first + j * stride);
    return sheaf_reduce(ex, base + dst, list.data(), n_sources, count, SHEAF_CUSTOM, own.op, 1);
  }

  std::vector<Extent> buffers() const {
    std::vector<Extent> all = {{dst, bytes}};
    for (size_t j = 0; j < n_sources; ++j) all.push_back({first + j * stride, bytes});
    return all;
  }

  void apply_to_image() {
    Shape shape{own.shape.size, own.shape.word};
    Bytes result(&image[first], &image[first + bytes]);
    for (size_t j = 1; j < n_sources; ++j)
      stir(result.data(), &image[first + j * stride], count, &shape);
    std::copy(result.begin(), result.end(), &image[dst]);
  }

  Registered& own;
  size_t n_sources, count, bytes, first, stride, dst;
  Bytes image;
};

template <class Upload, class Download>
void try_shapes(sheaf_executor_t* ex, Registered& own, Upload upload, Download download) {
  Random random = seeded_random();
  for (int round = 0; round < 12; ++round) {
    const size_t most = (round % 3 == 0 ? 700 : 20'000) / own.shape.size + 1;
    const size_t n_sources = round >= 10 ? 130 : between(random, 1, 7);
    Job job(random, own, n_sources, between(random, 0, round >= 10 ? most / 5 : most),
            round % 4 >= 2);
    if (between(random, 0, 1) == 1)
      job.dst = job.first + between(random, 0, n_sources - 1) * job.stride;
    ASSERT_OK(job.post(ex, upload(job), kLayouts[round % 2]));
    job.apply_to_image();
    ASSERT_TRUE(download() == job.image)
        << job.count << " elements of " << own.shape.size << " bytes from " << n_sources
        << " sources, in round " << round;
  }
}

TEST_P(OnPlace, CustomElementsOfEverySize) {
  for (size_t which = 0; which < kStirs; ++which) {
    Registered own(which, driver_);
    try_shapes(
        ex_, own, [&](const Job& job) { return upload(job.image, job.buffers()); },
        [&] { return download(); });
  }
}

TEST_P(OnCpu, CustomCallbacks) {
  for (const auto& [size, word] :
       {std::pair{1U, 1U}, {12U, 4U}, {24U, 8U}, {4096U, 8U}, {4095U, 1U}}) {
    Registered own(size, word);
    try_shapes(
        ex_, own, [&](const Job& job) { return upload(job.image, job.buffers()); },
        [&] { return download(); });
  }
}

TEST_P(OnCpu, CustomElementsAreNotCutBetweenWorkers) {
  Random random = seeded_random();
  Registered made(2, nullptr), called(7, 1);
  for (Registered* own : {&made, &called}) {
    Job job(random, *own, 3, 30'001, true);
    ASSERT_OK(job.post(ex_, upload(job.image), Layout::kListed));
    job.apply_to_image();
    EXPECT_TRUE(download() == job.image);
  }
  if (GetParam().mode == SHEAF_MODE_THREAD) {
    EXPECT_EQ(counters_of(ex_).split_tasks, 2U);
  }
}

TEST_P(OnPlace, CustomTasksKeepTheirOrderAmongOthers) {
  Random random = seeded_random();
  Registered own(2, driver_);
  Job job(random, own, 2, 100, false);
  job.dst = job.first;
  uint8_t* base = upload(job.image);
  const void* both[] = {base + job.first, base + job.first + job.stride};
  const sheaf_reduce_item_t item{base + job.first, both, 2, job.count};
  const sheaf_reduce_item_t twice[] = {item, item};
  for (int round = 0; round < 20; ++round) {
    ASSERT_OK(sheaf_reduce_batch(ex_, twice, 2, SHEAF_CUSTOM, own.op, 1));
    ASSERT_OK(sheaf_reduce(ex_, base + job.first + job.stride, both, 2, job.bytes, SHEAF_UINT8,
                           SHEAF_BXOR, 1));
    job.apply_to_image();
    job.apply_to_image();
    for (size_t i = 0; i < job.bytes; ++i)
      job.image[job.first + job.stride + i] ^= job.image[job.first + i];
  }
  EXPECT_TRUE(download() == job.image);
}

TEST_P(OnQueue, CustomOperatorOutlivesItsRelease) {
  Random random = seeded_random();
  std::optional<Registered> own;
  driver_ != nullptr ? own.emplace(2, driver_) : own.emplace(12, 4);
  Job job(random, *own, 3, 500, true);
  uint8_t* base = upload(job.image);
  ASSERT_OK(job.post(ex_, base, Layout::kListed));  // a kernel's first use may wait for the device
  ASSERT_OK(sheaf_sync(ex_));
  job.dst = job.first;
  {
    const ExecutorHold hold(ex_, driver_, stream_);
    ASSERT_OK(job.post(ex_, base, Layout::kStrided));
    ASSERT_OK(sheaf_op_release(own->op));
    const Registered next(0, driver_);  // it must not take the other's place
    EXPECT_NE(next.op, own->op);
    EXPECT_INVALID(job.post(ex_, base, Layout::kStrided), "not have been released");
  }
  const Bytes got = download();
  job.apply_to_image();
  EXPECT_TRUE(std::equal(got.begin(), got.begin() + job.first + job.stride, job.image.begin()));
  EXPECT_EQ(own->shape.releases, 1);
}

TEST_P(OnGpu, CustomOperatorWithNoKernelNamesTheBackEnd) {
  Random random = seeded_random();
  Registered made(2, nullptr), called(12, 4);
  for (Registered* own : {&made, &called}) {
    const Job job(random, *own, 2, 10, false);
    EXPECT_ERROR(job.post(ex_, upload(job.image), Layout::kListed), SHEAF_ERR_UNSUPPORTED,
                 std::string("no kernel for the ") + sheaf_backend_name(GetParam().backend));
    EXPECT_TRUE(download() == job.image);
  }
}

TEST_P(OnGpuStream, CustomTasksAreRecordedInAGraph) {
  Random random = seeded_random();
  Registered own(3, driver_);
  Job job(random, own, 4, 900, true);
  uint8_t* base = upload(job.image);
  const auto replay =
      driver_->capture(stream_, [&] { EXPECT_OK(job.post(ex_, base, Layout::kListed)); });
  ASSERT_OK(sheaf_op_release(own.op));
  replay();
  job.apply_to_image();
  EXPECT_TRUE(download() == job.image);
}

TEST_P(OnPlace, CustomArgumentsAreChecked) {
  Registered own(2, driver_);
  const Bytes image(256, 1);
  uint8_t* base = upload(image);
  const auto reduce = [&](size_t offset, size_t count, sheaf_dtype_t dtype, sheaf_op_t op,
                          double alpha) {
    const void* sources[] = {base, base};
    return sheaf_reduce(ex_, base + offset, sources, 2, count, dtype, op, alpha);
  };
  EXPECT_INVALID(reduce(8, 1, SHEAF_CUSTOM, own.op, 1), "each of 12 bytes");
  EXPECT_INVALID(reduce(18, 1, SHEAF_CUSTOM, own.op, 1), "aligned to 4 bytes");
  EXPECT_INVALID(reduce(16, SIZE_MAX / 8, SHEAF_CUSTOM, own.op, 1), "overflows");
  EXPECT_INVALID(reduce(16, 1, SHEAF_CUSTOM, own.op, 0.5), "alpha is 0.5");
  EXPECT_INVALID(reduce(16, 1, SHEAF_CUSTOM, SHEAF_SUM, 1), "from sheaf_op_register");
  EXPECT_ERROR(reduce(16, 1, SHEAF_INT32, own.op, 1), SHEAF_ERR_UNSUPPORTED, "takes SHEAF_CUSTOM");
  EXPECT_TRUE(download() == image);
}

}  // namespace
}  // namespace sheaf::test
