// One reduction, laid out in one block of memory, so that a stray write anywhere shows.
#pragma once

#include <gtest/gtest.h>
#include <sheaf/sheaf.h>

#include <random>
#include <vector>

#include "support/extent.h"

namespace sheaf::test {

using Bytes = std::vector<uint8_t>;

// Draws out of line, so that the linker cannot choose an unoptimised test's copy of the engine.
class Random {
 public:
  using result_type = std::mt19937_64::result_type;

  explicit Random(result_type seed) : engine_(seed) {}
  static constexpr result_type min() { return std::mt19937_64::min(); }
  static constexpr result_type max() { return std::mt19937_64::max(); }
  result_type operator()();

 private:
  std::mt19937_64 engine_;
};

enum class Layout { kListed, kStrided };
constexpr Layout kLayouts[] = {Layout::kListed, Layout::kStrided};

// Starts from $SHEAF_TEST_SEED, or a fixed seed.
Random seeded_random();
size_t between(Random& random, size_t least, size_t most);
Bytes random_bytes(Random& random, size_t size);

struct Trial {
  // Every buffer starts on a multiple of 256 bytes, with a gap before and after it.
  Trial(sheaf_dtype_t dtype, sheaf_op_t op, size_t n_sources, size_t count, Layout layout);

  // Moves each buffer to an alignment of its own, as far as the layout allows.
  Trial& skew(Random& random);
  Trial& fill(Random& random);
  // Gives every element of source j the same bytes.
  Trial& set_source(size_t j, const Bytes& element);

  size_t bytes() const;
  std::vector<Extent> buffers() const;
  // `base` holds a copy of the image.
  sheaf_status_t post(sheaf_executor_t* ex, uint8_t* base) const;
  // The image as the oracle leaves it.
  Bytes expected() const;
  // Compares bits, except that in the destination any NaN equals any other.
  testing::AssertionResult matches(const Bytes& actual, const Bytes& wanted) const;

  sheaf_dtype_t dtype;
  sheaf_op_t op;
  double alpha = 1;
  size_t count;
  Layout layout;
  size_t dst;                   // offsets into the image
  std::vector<size_t> sources;  // when strided, evenly spaced from the second on
  Bytes image;
};

}  // namespace sheaf::test
