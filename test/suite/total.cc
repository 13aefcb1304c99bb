// Exact totals, against MPFR.
#include <algorithm>
#include <cfenv>
#include <cfloat>
#include <cstring>
#include <thread>

#include "support/guarded_buffer.h"
#include "support/place.h"
#include "support/total_oracle.h"

namespace sheaf::test {
namespace {

using oracle::TotalCall;
using Totals = std::array<sheaf_total_t, 2>;

constexpr size_t kFirstOperand = 1280;  // the totals lie before it
constexpr sheaf_dtype_t kTypes[] = {SHEAF_FLOAT8_E4M3, SHEAF_FLOAT8_E5M2, SHEAF_FLOAT16,
                                    SHEAF_BFLOAT16,    SHEAF_FLOAT32,     SHEAF_FLOAT64,
                                    SHEAF_COMPLEX64,   SHEAF_COMPLEX128};

Totals totals_in(const Bytes& image) {
  Totals totals;
  std::memcpy(totals.data(), image.data(), sizeof totals);
  return totals;
}

double rounded(const sheaf_total_t& total) {
  double result = 0;
  must(sheaf_total_round(&total, SHEAF_FLOAT64, &result));
  return result;
}

void merge(const sheaf_total_t& from, sheaf_total_t* total) {
  for (size_t i = 0; i < SHEAF_TOTAL_WORDS; ++i) total->words[i] += from.words[i];
}

// Finite elements whose exponents lie in a range, which moves now and then. Some are zeros.
void fill(Random& random, sheaf_dtype_t part, bool is_factor, uint8_t* first, size_t count) {
  constexpr int kExponentBits[] = {4, 5, 5, 8, 8, 11};
  const size_t size = oracle::size_of(part);
  const int exponent_bits = kExponentBits[part - SHEAF_FLOAT8_E4M3];
  const size_t fraction_bits = 8 * size - 1 - exponent_bits;
  // A product must stay finite.
  const size_t max = is_factor && size == 8 ? 1530 : (size_t{1} << exponent_bits) - 2;
  constexpr size_t kSpreads[] = {0, 10, 40, 60, 110, 160, 250, 2046};
  const size_t spread = std::min(max, kSpreads[random() % std::size(kSpreads)]);
  size_t lowest = 0;
  for (size_t i = 0; i < count; ++i) {
    if (i == 0 || random() % 3000 == 0)
      lowest = std::array{size_t{0}, max - spread, between(random, 0, max - spread)}[random() % 3];
    const uint64_t bits = random();
    const uint64_t fraction = (bits >> 8) & ((uint64_t{1} << fraction_bits) - 1);
    const uint64_t magnitude = (lowest + random() % (spread + 1)) << fraction_bits | fraction;
    oracle::write_bits((bits % 16 == 0 ? 0 : magnitude) | bits >> 63 << (8 * size - 1), size,
                       first + i * size);
  }
}

class ExactTotal : public OnPlace {
 protected:
  // Of a call at any alignment, with the totals empty.
  Bytes draw(TotalCall* call, size_t max_terms) {
    const sheaf_dtype_t part = oracle::part_of(call->dtype);
    const size_t size = oracle::size_of(part);
    call->rows = random_() % 2 == 0 ? 1 : between(random_, 2, size_t{2} << random_() % 7);
    call->count = between(random_, 1, std::max<size_t>(max_terms / call->rows, 1));
    call->stride = call->row_bytes() + size * between(random_, 0, 9);
    if (random_() % 8 == 0) call->stride = size * between(random_, 0, 3);
    const size_t span = (call->rows - 1) * call->stride + call->row_bytes();
    call->x = kFirstOperand + size * between(random_, 0, 20);
    const size_t apart = call->x + span + size * between(random_, 0, 20);
    call->y = std::array{TotalCall::kNoY, call->x, apart}[call->parts() == 2 ? 0 : random_() % 3];
    Bytes image(apart + span);
    for (const size_t at : {call->x, apart})
      fill(random_, part, call->y != TotalCall::kNoY, &image[at], span / size);
    return image;
  }

  Totals run(const TotalCall& call, const Bytes& image) {
    std::vector<Extent> buffers{{call.total, call.parts() * sizeof(sheaf_total_t)}};
    const size_t runs = call.stride <= call.row_bytes() ? 1 : call.rows;
    const size_t run_bytes = call.row_bytes() + (call.rows - runs) * call.stride;
    for (size_t i = 0; i < runs; ++i) {
      buffers.push_back({call.x + i * call.stride, run_bytes});
      if (call.y != TotalCall::kNoY) buffers.push_back({call.y + i * call.stride, run_bytes});
    }
    must(call.post(ex_, upload(image, buffers)));
    const Bytes after = download();
    const size_t written = buffers[0].bytes;
    EXPECT_TRUE(std::equal(after.begin() + written, after.end(), image.begin() + written));
    return totals_in(after);
  }

  // A sum shows only its leading bits. So this also takes those away, again and again, on the host.
  static testing::AssertionResult is_exact(Totals totals, const TotalCall& call,
                                           const Bytes& image) {
    oracle::Total wanted[2];
    call.add_to(wanted, image.data());
    for (size_t part = 0; part < call.parts(); ++part) {
      for (double left = 1; left != 0 && !std::isnan(left);) {
        if (!wanted[part].matches(totals[part])) {
          return testing::AssertionFailure()
                 << std::hexfloat << rounded(totals[part]) << " is not " << wanted[part].as_double()
                 << ", for " << call.rows << " rows of " << call.count << " "
                 << sheaf_dtype_name(call.dtype) << " at " << call.x << " and " << call.y;
        }
        left = std::clamp(-wanted[part].as_double(), -DBL_MAX, DBL_MAX);
        wanted[part].add(left);
        must(sheaf_total_add(nullptr, &totals[part], &left, nullptr, 1, SHEAF_FLOAT64));
        if (std::isinf(wanted[part].as_double())) break;
      }
    }
    return testing::AssertionSuccess();
  }

  template <class Float>
  sheaf_total_t total_of(const std::vector<Float>& values, size_t rows = 1) {
    const size_t bytes = values.size() * sizeof(Float);
    Bytes image(kFirstOperand + bytes);
    std::copy_n(reinterpret_cast<const uint8_t*>(values.data()), bytes,
                image.begin() + kFirstOperand);
    return run({sizeof(Float) == 4 ? SHEAF_FLOAT32 : SHEAF_FLOAT64, 0, kFirstOperand,
                TotalCall::kNoY, values.size(), rows},
               image)[0];
  }
  double sum_of(const std::vector<double>& values) { return rounded(total_of(values)); }

  bool is_simulated() const { return GetParam().vendor == "sim"; }

  Random random_ = seeded_random();
};
INSTANTIATE_TEST_SUITE_P(, ExactTotal, testing::ValuesIn(places()),
                         testing::PrintToStringParamName());

TEST_P(ExactTotal, RandomDataOfEveryTypeAndLayout) {
  for (int round = 0; round < (is_simulated() ? 12 : 40); ++round) {
    for (const sheaf_dtype_t dtype : kTypes) {
      TotalCall call{dtype, 0, 0, 0, 0};
      const Bytes image = draw(&call, std::array{20, 300, 300, 7000}[round % 4]);
      ASSERT_TRUE(is_exact(run(call, image), call, image));
    }
  }
}

// Large enough for workers to share, and for many blocks.
TEST_P(ExactTotal, LargeTasks) {
  for (const sheaf_dtype_t dtype : {SHEAF_FLOAT64, SHEAF_COMPLEX64, SHEAF_FLOAT32}) {
    TotalCall call{dtype, 0, 0, 0, 0};
    Bytes image;
    while (image.empty() || call.rows * call.count < 70000) image = draw(&call, 100000);
    ASSERT_TRUE(is_exact(run(call, image), call, image));
  }
}

TEST_P(ExactTotal, TermsThatAreNotFiniteSpoilOnlyTheirOwnPart) {
  for (int round = 0; round < 6; ++round) {
    for (const sheaf_dtype_t dtype : kTypes) {
      TotalCall call{dtype, 0, 0, 0, 0};
      Bytes image = draw(&call, 500);
      const sheaf_dtype_t part = oracle::part_of(dtype);
      for (int i = 0; i <= round / 3; ++i) {
        const size_t at =
            call.x + oracle::size_of(part) * (random_() % (call.count * call.parts()));
        oracle::write(part, std::array{INFINITY, -INFINITY, NAN}[(round + i) % 3], &image[at]);
      }
      ASSERT_TRUE(is_exact(run(call, image), call, image));
    }
  }
}

TEST_P(ExactTotal, HeavyCancellationInAnySplit) {
  for (int round = 0; round < 8; ++round) {
    std::vector<double> values(between(random_, 1, 3000));
    fill(random_, SHEAF_FLOAT64, false, reinterpret_cast<uint8_t*>(values.data()), values.size());
    const double survivor = values[0];
    for (size_t i = values.size(); i-- > 1;) values.push_back(-values[i]);
    std::shuffle(values.begin(), values.end(), random_);
    sheaf_total_t merged{};
    for (auto start = values.begin(); start != values.end();) {
      const auto end = start + static_cast<ptrdiff_t>(between(random_, 1, values.end() - start));
      merge(total_of<double>({start, end}), &merged);
      start = end;
    }
    EXPECT_EQ(rounded(merged), survivor);
  }
}

TEST_P(ExactTotal, WhereOtherExactSumsHaveFailed) {
  EXPECT_EQ(sum_of({-0.75, -0.25}), -1);
  EXPECT_EQ(sum_of({-4, 0x1p-51}), -0x1.fffffffffffffp+1);
  EXPECT_FALSE(std::signbit(sum_of({-0.0, 0.0, 0.0})));
  EXPECT_FALSE(std::signbit(sum_of({-0.0})));
  EXPECT_EQ(sum_of({INFINITY, 1}), INFINITY);
  EXPECT_EQ(sum_of({1.5e308, 1.5e308, -1.5e308}), 1.5e308);
  EXPECT_EQ(sum_of({DBL_MAX, 0x1p970}), INFINITY);
  EXPECT_EQ(sum_of({-DBL_MAX, -0x1p970, DBL_TRUE_MIN}), -DBL_MAX);
  EXPECT_EQ(sum_of({DBL_TRUE_MIN, DBL_MIN, DBL_TRUE_MIN, -DBL_MIN}), 2 * DBL_TRUE_MIN);

  const std::vector<double> far = {1, 0x1p-53, 0x1p-110};
  for (unsigned split = 0; split < 8; ++split) {
    std::vector<double> sides[2];
    for (size_t i = 0; i < far.size(); ++i) sides[split >> i & 1].push_back(far[i]);
    sheaf_total_t merged = total_of(sides[0]);
    merge(total_of(sides[1]), &merged);
    EXPECT_EQ(rounded(merged), 1 + 0x1p-52);
  }

  const auto as_float = [](const sheaf_total_t& total) {
    float result = 0;
    must(sheaf_total_round(&total, SHEAF_FLOAT32, &result));
    return result;
  };
  EXPECT_EQ(as_float(total_of<float>({2097152, 2097152.25})), 4194304);
  // By way of float64, this would be a tie.
  EXPECT_EQ(as_float(total_of<float>({1, 0x1p-24, 0x1p-100})), 1 + 0x1p-23F);
}

TEST_P(ExactTotal, CarriesDoNotOverflow) {
  if (is_simulated() && GetParam().mode != SHEAF_MODE_DIRECT) return;  // the kernel is the same
  const std::vector<double> row(1 << 12, 2 - 0x1p-52);
  EXPECT_EQ(rounded(total_of(row, 1 << 10)), 0x1p23 - 0x1p-30);
}

TEST_P(ExactTotal, TheMostTotalsMergeAndCanBeAddedTo) {
  for (const size_t count : {10, 20000}) {
    TotalCall call{SHEAF_FLOAT64, 0, kFirstOperand, TotalCall::kNoY, count};
    Bytes image(kFirstOperand + call.row_bytes());
    fill(random_, SHEAF_FLOAT64, true, &image[call.x], count);
    oracle::Total wanted;
    call.add_to(&wanted, image.data());
    for (int generation = 0; generation < 2; ++generation) {
      sheaf_total_t total = run(call, image)[0];
      for (int i = 0; i < 24; ++i) merge(sheaf_total_t(total), &total);
      wanted.multiply(1 << 24);
      EXPECT_TRUE(wanted.matches(total));
      std::memcpy(image.data(), &total, sizeof total);
      call.add_to(&wanted, image.data());
    }
  }
}

TEST_P(ExactTotal, BadArgumentsAreNamedAndChangeNothing) {
  const Bytes image(4096, 1);
  uint8_t* base = upload(image);
  auto* total = reinterpret_cast<sheaf_total_t*>(base);
  const uint8_t* x = base + 2048;
  const auto add = [&](void* to, const void* first, const void* y, size_t rows, size_t stride,
                       size_t count, int dtype = SHEAF_FLOAT32) {
    return sheaf_total_add_strided(ex_, static_cast<sheaf_total_t*>(to), first, y, rows, stride,
                                   count, static_cast<sheaf_dtype_t>(dtype));
  };
  EXPECT_INVALID(add(nullptr, x, nullptr, 1, 0, 4), "total is NULL");
  EXPECT_INVALID(add(total, nullptr, x, 1, 0, 4), "x is NULL");
  EXPECT_INVALID(add(base + 4, x, nullptr, 1, 0, 4), "aligned to 8");
  EXPECT_INVALID(add(total, x + 2, nullptr, 1, 0, 4), "x is 0x");
  EXPECT_INVALID(add(total, x, x + 1, 1, 0, 4), "y is 0x");
  EXPECT_INVALID(add(total, x, nullptr, 2, 18, 4), "stride is 18");
  EXPECT_INVALID(add(total, x, nullptr, 3, SIZE_MAX / 4 * 4, 4), "overflow an address");
  EXPECT_INVALID(add(total, x, nullptr, 1, 0, SIZE_MAX / 4), "count is");
  EXPECT_INVALID(add(total, x, nullptr, SIZE_MAX / 4, 0, 4), "overflows");
  EXPECT_INVALID(add(total, base, nullptr, 1, 0, 4), "overlaps row 0 of x");
  EXPECT_INVALID(add(base + 1024, x, base + 16, 3, 504, 4), "overlaps row 2 of y");
  EXPECT_INVALID(add(total, base + 1148, nullptr, 1, 0, 4, SHEAF_COMPLEX64), "overlaps");
  EXPECT_INVALID(add(total, x, nullptr, 1, 0, 0, 16), "dtype is 16");
  EXPECT_ERROR(add(total, x, nullptr, 1, 0, 4, SHEAF_INT64), SHEAF_ERR_UNSUPPORTED,
               "dtype is int64");
  EXPECT_ERROR(add(total, x, x, 1, 0, 4, SHEAF_COMPLEX64), SHEAF_ERR_UNSUPPORTED, "y is given");
  EXPECT_OK(add(nullptr, nullptr, nullptr, 0, 0, 4));
  EXPECT_OK(add(nullptr, nullptr, nullptr, 4, 0, 0));
  EXPECT_EQ(download(), image);

  const sheaf_total_t empty{};
  double result = 7;
  EXPECT_INVALID(sheaf_total_round(nullptr, SHEAF_FLOAT64, &result), "total is NULL");
  EXPECT_INVALID(sheaf_total_round(&empty, SHEAF_FLOAT64, nullptr), "result is NULL");
  EXPECT_ERROR(sheaf_total_round(&empty, SHEAF_FLOAT16, &result), SHEAF_ERR_UNSUPPORTED, "float16");
  EXPECT_EQ(result, 7);
}

TEST_P(OnExecutor, TotalsKeepTheirPlaceAmongOtherTasksAndAreCounted) {
  constexpr size_t kCount = 150000;
  Bytes image(kFirstOperand + kCount * sizeof(float));
  for (size_t i = 0; i < kCount; ++i)
    oracle::write(SHEAF_FLOAT32, 1, &image[kFirstOperand + 4 * i]);
  uint8_t* base = upload(image);
  const void* twice[] = {base + kFirstOperand, base + kFirstOperand};
  const sheaf_counters_t before = counters_of(ex_);
  for (int i = 0; i < 3; ++i) {
    EXPECT_OK(
        (TotalCall{SHEAF_FLOAT32, 0, kFirstOperand, TotalCall::kNoY, kCount}.post(ex_, base)));
    EXPECT_OK(sheaf_reduce(ex_, base + kFirstOperand, twice, 2, 100, SHEAF_FLOAT32, SHEAF_SUM, 1));
  }
  EXPECT_EQ(rounded(totals_in(download())[0]), 3 * kCount + 100 + 300);
  const sheaf_counters_t after = counters_of(ex_);
  EXPECT_EQ(after.tasks - before.tasks, 6U);
  EXPECT_EQ(after.bytes - before.bytes, 3 * (sizeof(sheaf_total_t) + 400));
}

TEST_P(OnExecutor, ThreadsThatShareItMayShareATotal) {
  constexpr size_t kCount = 100;
  const size_t calls = GetParam().vendor.empty() ? 20000 : 20;
  Bytes image(kFirstOperand + kCount * sizeof(float));
  for (size_t i = 0; i < kCount; ++i)
    oracle::write(SHEAF_FLOAT32, 1, &image[kFirstOperand + 4 * i]);
  uint8_t* base = upload(image);
  const auto add = [&] {
    const TotalCall call{SHEAF_FLOAT32, 0, kFirstOperand, TotalCall::kNoY, kCount};
    for (size_t i = 0; i < calls; ++i) EXPECT_OK(call.post(ex_, base));
  };
  std::thread other(add);
  add();
  other.join();
  EXPECT_EQ(rounded(totals_in(download())[0]), 2 * calls * kCount);
}

TEST_P(OnGpuStream, AGraphReplaysATotal) {
  constexpr size_t kCount = 20000;
  Bytes image(kFirstOperand + kCount * sizeof(double));
  uint8_t* base = upload(image);
  const TotalCall call{SHEAF_FLOAT64, 0, kFirstOperand, kFirstOperand, kCount};
  const auto replay = driver_->capture(stream_, [&] { EXPECT_OK(call.post(ex_, base)); });
  for (const double value : {0.5, 3.0}) {
    for (size_t i = 0; i < kCount; ++i) oracle::write(SHEAF_FLOAT64, value, &image[call.x + 8 * i]);
    upload(image);
    replay();
    replay();
    EXPECT_EQ(rounded(totals_in(download())[0]), 2 * kCount * value * value);
  }
}

TEST_P(OnCpu, ATotalReadsNothingOutsideItsOperands) {
  const GuardedBuffer x;
  const GuardedBuffer y;
  std::memset(x.begin(), 0x3C, GuardedBuffer::kBytes);
  std::memset(y.begin(), 0x3C, GuardedBuffer::kBytes);
  for (const sheaf_dtype_t dtype : kTypes) {
    const sheaf_dtype_t part = oracle::part_of(dtype);
    const double value = oracle::read(part, x.begin());
    for (size_t count = 1; count < 2100; count += count == 140 ? 1900 : 1) {
      const size_t bytes = count * oracle::size_of(dtype);
      const bool has_y = part == dtype && count % 3 == 0;
      Totals totals{};
      for (const bool at_end : {false, true}) {
        ASSERT_OK(sheaf_total_add(ex_, totals.data(), x.place(bytes, at_end),
                                  has_y ? y.place(bytes, !at_end) : nullptr, count, dtype));
      }
      ASSERT_OK(sheaf_sync(ex_));
      ASSERT_EQ(rounded(totals[0]),
                (has_y ? value * value : value) * 2 * static_cast<double>(count));
    }
  }
}

TEST_P(OnCpu, TheCallersRoundingModeHasNoEffectOnATotal) {
  const std::vector<double> thirds(100, 1.0 / 3);
  oracle::Total wanted;
  for (const double third : thirds) wanted.add(third * third);
  for (const int mode : {FE_UPWARD, FE_DOWNWARD}) {
    sheaf_total_t total{};
    std::fesetround(mode);
    EXPECT_OK(sheaf_total_add(ex_, &total, thirds.data(), thirds.data(), 100, SHEAF_FLOAT64));
    EXPECT_OK(sheaf_sync(ex_));
    const double result = rounded(total);
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(result, wanted.as_double());
    EXPECT_TRUE(wanted.matches(total));
  }
}

}  // namespace
}  // namespace sheaf::test
