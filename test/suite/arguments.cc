// Bad arguments get a status and a message that names them, and nothing is written.
#include <algorithm>
#include <cmath>
#include <limits>

#include "support/oracle.h"
#include "support/place.h"

namespace sheaf::test {
namespace {

class Refusal : public OnPlace {
 protected:
  void SetUp() override {
    OnPlace::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    Random random = seeded_random();
    for (uint8_t& byte : image_) byte = static_cast<uint8_t>(random());
    dst_ = upload(image_);
    a_ = dst_ + 1024;
    b_ = dst_ + 2048;
  }

  void TearDown() override {
    if (dst_ != nullptr) {
      EXPECT_TRUE(download() == image_) << "something was written";
    }
    OnPlace::TearDown();
  }

  sheaf_status_t listed(void* dst, const std::vector<const void*>& srcs, size_t count = 16,
                        sheaf_dtype_t dtype = SHEAF_FLOAT32, sheaf_op_t op = SHEAF_SUM,
                        double alpha = 1) {
    return sheaf_reduce(ex_, dst, srcs.data(), srcs.size(), count, dtype, op, alpha);
  }
  sheaf_status_t strided(void* dst, const void* src1, const void* src2, size_t n_src2,
                         size_t stride, size_t count = 16) {
    return sheaf_reduce_strided(ex_, dst, src1, src2, n_src2, stride, count, SHEAF_FLOAT32,
                                SHEAF_SUM, 1);
  }

  Bytes image_ = Bytes(4096);
  uint8_t* dst_ = nullptr;
  uint8_t* a_ = nullptr;
  uint8_t* b_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(, Refusal, testing::ValuesIn(places()), testing::PrintToStringParamName());

TEST_P(Refusal, NullPointers) {
  EXPECT_INVALID(listed(nullptr, {a_, b_}), "dst is NULL");
  EXPECT_INVALID(listed(dst_, {a_, b_, nullptr}), "srcs[2] is NULL");
  EXPECT_INVALID(sheaf_reduce(ex_, dst_, nullptr, 2, 16, SHEAF_INT8, SHEAF_SUM, 1), "srcs is NULL");
  EXPECT_INVALID(strided(nullptr, a_, b_, 1, 0), "dst is NULL");
  EXPECT_INVALID(strided(dst_, nullptr, b_, 1, 0), "src1 is NULL");
  EXPECT_INVALID(strided(dst_, a_, nullptr, 1, 0), "src2 is NULL");
}

TEST_P(Refusal, MisalignedPointers) {
  EXPECT_INVALID(listed(dst_ + 2, {a_, b_}), "dst is 0x");
  EXPECT_INVALID(listed(dst_, {a_, b_ + 1}), "srcs[1] is 0x");
  EXPECT_INVALID(listed(dst_, {a_ + 4}, 4, SHEAF_COMPLEX128), "aligned to 8 bytes");
  EXPECT_INVALID(strided(dst_, a_ + 2, b_, 1, 0), "src1 is 0x");
  EXPECT_INVALID(strided(dst_, a_, b_ + 2, 1, 0), "src2 is 0x");
  EXPECT_INVALID(strided(dst_, a_, b_, 2, 66), "stride is 66");
}

TEST_P(Refusal, PartialOverlap) {
  EXPECT_INVALID(listed(a_ + 4, {a_, b_}), "overlaps srcs[0]");
  EXPECT_INVALID(listed(b_ - 60, {a_, b_}), "overlaps srcs[1]");
  EXPECT_INVALID(listed(a_, {a_, a_ + 60}), "overlaps srcs[1]");
  EXPECT_INVALID(strided(a_ + 60, a_, b_, 1, 0), "overlaps src1");
  EXPECT_INVALID(strided(b_ - 4, a_, b_, 3, 128), "overlaps src2");
  EXPECT_INVALID(strided(b_ + 256 + 60, a_, b_, 3, 128), "overlaps src2 + 2 * stride");
  // It is one source exactly, and overlaps the next.
  EXPECT_INVALID(strided(b_, a_, b_, 2, 32), "overlaps src2 + 1 * stride");
}

TEST_P(Refusal, Limits) {
  EXPECT_INVALID(listed(dst_, {}), "n_srcs is 0");
  EXPECT_INVALID(listed(dst_, std::vector<const void*>(65537, a_)), "n_srcs is 65537");
  EXPECT_INVALID(strided(dst_, a_, b_, 65536, 0), "n_src2 is 65536");
  EXPECT_INVALID(strided(dst_, a_, b_, SIZE_MAX, 0), "n_src2");
}

TEST_P(Refusal, SizesThatOverflow) {
  EXPECT_INVALID(listed(dst_, {dst_}, SIZE_MAX / 4 + 2), "count is");
  EXPECT_INVALID(listed(dst_, {dst_}, SIZE_MAX, SHEAF_UINT8), "count is");
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  EXPECT_INVALID(listed(dst_, {reinterpret_cast<void*>(UINTPTR_MAX - 31)}), "overflows");
  EXPECT_INVALID(strided(dst_, a_, b_, 2, SIZE_MAX - 63), "stride is");
  EXPECT_INVALID(strided(dst_, a_, b_, 5, size_t{1} << 62), "stride is");
}

TEST_P(Refusal, UnknownEnums) {
  for (const sheaf_dtype_t dtype : {static_cast<sheaf_dtype_t>(16), SHEAF_DTYPE_SENTINEL}) {
    EXPECT_INVALID(listed(dst_, {a_}, 16, dtype), "dtype is");
  }
  for (const sheaf_op_t op : {static_cast<sheaf_op_t>(11), SHEAF_OP_SENTINEL}) {
    EXPECT_INVALID(listed(dst_, {a_}, 16, SHEAF_INT32, op), "op is");
  }
}

TEST_P(Refusal, OperatorOnTheWrongType) {
  for (const sheaf_dtype_t dtype : oracle::all_types()) {
    const std::vector<sheaf_op_t> fitting = oracle::operators_for(dtype);
    for (const sheaf_op_t op : oracle::operators_for(SHEAF_INT8)) {
      const bool fits = std::count(fitting.begin(), fitting.end(), op) == 1;
      EXPECT_EQ(sheaf_op_supported(dtype, op) == 1, fits);
      if (fits) continue;
      EXPECT_ERROR(listed(dst_, {a_, b_}, 16, dtype, op), SHEAF_ERR_UNSUPPORTED, sheaf_op_name(op));
    }
  }
}

TEST_P(Refusal, IntegerAlpha) {
  for (const double alpha : {0.0, -0.0, 2.0, -0.5, 0.3, 0.75, 0x1p-33, 1 / (0x1p32 + 1), 5e-324,
                             std::nextafter(1.0 / 3, 1), std::numeric_limits<double>::infinity(),
                             std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_INVALID(listed(dst_, {a_, b_}, 16, SHEAF_INT32, SHEAF_SUM, alpha), "alpha is");
    EXPECT_INVALID(listed(dst_, {a_, b_}, 16, SHEAF_UINT8, SHEAF_AVG, alpha), "alpha is");
  }
  for (const sheaf_op_t op : oracle::operators_for(SHEAF_INT32)) {
    if (op == SHEAF_SUM || op == SHEAF_AVG) continue;
    EXPECT_INVALID(listed(dst_, {a_, b_}, 16, SHEAF_INT32, op, 0.5), "alpha is 0.5");
  }
}

TEST_P(Refusal, CountZeroTouchesNothingButIsStillChecked) {
  EXPECT_OK(listed(dst_, {a_, b_}, 0));
  EXPECT_OK(listed(nullptr, {nullptr, nullptr}, 0));
  EXPECT_OK(sheaf_reduce(ex_, nullptr, nullptr, 2, 0, SHEAF_INT8, SHEAF_SUM, 1));
  EXPECT_OK(strided(nullptr, nullptr, nullptr, 3, 64, 0));
  EXPECT_ERROR(listed(dst_, {a_}, 0, SHEAF_FLOAT32, SHEAF_BXOR), SHEAF_ERR_UNSUPPORTED, "bxor");
}

TEST_P(Refusal, MemoryHelpers) {
  void* memory = dst_;
  EXPECT_INVALID(sheaf_mem_alloc(ex_, 16, nullptr), "ptr is NULL");
  EXPECT_ERROR(sheaf_mem_alloc(ex_, SIZE_MAX, &memory), SHEAF_ERR_NO_MEMORY, "bytes is");
  EXPECT_ERROR(sheaf_mem_alloc(ex_, size_t{1} << 48, &memory), SHEAF_ERR_NO_MEMORY, "bytes is");
  EXPECT_EQ(memory, dst_);
  EXPECT_INVALID(sheaf_mem_copy(ex_, nullptr, a_, 16), "dst is NULL");
  EXPECT_INVALID(sheaf_mem_copy(ex_, dst_, nullptr, 16), "src is NULL");
  EXPECT_INVALID(sheaf_mem_copy(ex_, dst_, dst_ + 15, 16), "overlaps");
  EXPECT_INVALID(sheaf_mem_copy(ex_, dst_, a_, SIZE_MAX), "bytes is");
}

TEST_P(OnPlace, BuffersMayTouchAndInterleave) {
  Random random = seeded_random();
  for (const Layout layout : kLayouts) {
    Trial trial(SHEAF_INT32, SHEAF_SUM, 3, 600, layout);
    const size_t bytes = trial.bytes();
    trial.sources = {0, bytes, 3 * bytes};
    trial.dst = 2 * bytes;
    EXPECT_TRUE(agrees(trial.fill(random)));
  }
}

TEST_P(OnPlace, UnusedStridedArgumentsAreIgnored) {
  Random random = seeded_random();
  for (const size_t n_src2 : {0, 1}) {
    Trial trial(SHEAF_FLOAT64, SHEAF_SUM, n_src2 + 1, 50, Layout::kStrided);
    uint8_t* base = upload(trial.fill(random).image);
    const uint8_t* src2 = n_src2 == 0 ? base + trial.dst + 1 : base + trial.sources[1];
    ASSERT_OK(sheaf_reduce_strided(ex_, base + trial.dst, base + trial.sources[0], src2, n_src2,
                                   SIZE_MAX, trial.count, trial.dtype, trial.op, 1));
    EXPECT_TRUE(trial.matches(download(), trial.expected()));
  }
}

}  // namespace
}  // namespace sheaf::test
