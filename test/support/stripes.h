// Codes, and stripes laid out in one block of memory so that a stray write anywhere shows.
#pragma once

#include <memory>

#include "support/expect.h"
#include "support/trial.h"

namespace sheaf::test {

constexpr sheaf_matrix_t kMatrices[] = {SHEAF_MATRIX_ISAL_CAUCHY, SHEAF_MATRIX_ISAL_RS,
                                        SHEAF_MATRIX_BACKBLAZE, SHEAF_MATRIX_JERASURE};

// By shifts and XORs, so that it shares nothing with the library.
uint8_t field_product(uint8_t a, uint8_t b);

// Whether that matrix takes the shape.
bool protects(sheaf_matrix_t matrix, unsigned k, unsigned m);

class Code {
 public:
  Code(unsigned k, unsigned m, sheaf_matrix_t matrix = SHEAF_MATRIX_ISAL_CAUCHY);
  Code(unsigned k, unsigned m, const Bytes& rows);
  // A named matrix that takes the shape.
  static Code random(Random& random, unsigned max_k, unsigned min_m, unsigned max_m);

  operator const sheaf_code_t*() const { return handle_.get(); }  // NOLINT(*-explicit-*)
  void destroy() { handle_.reset(); }
  unsigned n() const { return k + m; }

  unsigned k;
  unsigned m;
  Bytes rows;

 private:
  void adopt(sheaf_code_t* handle);

  std::shared_ptr<sheaf_code_t> handle_;
};

struct Stripes {
  enum class Skew { kNone, kAlike, kEach };  // of the shards, from a multiple of 256 bytes

  // The data is random, and the parity is the oracle's.
  Stripes(const Code& code, size_t len, Random& random, Skew skew = Skew::kNone);
  // For the strided calls. Either the shards of a stripe or the stripes of a shard lie together.
  static Stripes strided(const Code& code, size_t len, size_t count, Random& random);

  uint8_t* shard(size_t i, size_t stripe = 0) {
    return &image[offsets[i] + stripe * stripe_stride];
  }
  void encode_by_oracle();
  // The image with those shards overwritten.
  Bytes without(const std::vector<size_t>& lost) const;

  // The shards and the verdicts.
  std::vector<Extent> buffers() const;

  // `base` holds a copy of the image.
  std::vector<void*> pointers(uint8_t* base) const;
  sheaf_stripes_t layout(uint8_t* base) const;
  sheaf_verdict_t* verdicts(uint8_t* base) const;
  std::vector<sheaf_verdict_t> extract_verdicts(Bytes* downloaded) const;

  Code code;
  size_t len;
  size_t count = 1;
  size_t stripe_stride = 0;
  std::vector<size_t> offsets;
  Bytes image;  // the verdicts come first

 private:
  Stripes(Code code, size_t len) : code(std::move(code)), len(len) {}
  void fill(Random& random);
};

Bytes present_without(const std::vector<size_t>& lost, size_t n);
// Distinct shards.
std::vector<size_t> random_shards(Random& random, size_t count, size_t n);

}  // namespace sheaf::test
