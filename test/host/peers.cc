// Other libraries decode what Sheaf encodes, and Sheaf decodes theirs.
#include "config.h"
#include "support/stripes.h"

#if SHEAF_HAVE_ISAL
#include <isa-l/erasure_code.h>
#endif
#if SHEAF_HAVE_JERASURE
#include <jerasure.h>
extern "C" {
#include <reed_sol.h>
}
#endif

namespace sheaf::test {
namespace {

// A peer uses its own matrix, and is told nothing of Sheaf's.
template <class Peer>
void trade_shards(sheaf_matrix_t matrix) {
  Random random = seeded_random();
  for (int i = 0; i < 150; ++i) {
    const unsigned m = between(random, 1, i % 10 == 0 ? 40 : 6);
    const unsigned k = i == 0 ? 256 - m : between(random, 1, i % 10 == 0 ? 200 : 20);
    if (!protects(matrix, k, m)) continue;
    SCOPED_TRACE(std::to_string(k) + "+" + std::to_string(m));
    Peer peer(k, m, matrix);
    // Jerasure takes whole words.
    Stripes stripes(Code(k, m, matrix), 8 * between(random, 1, 100), random);
    std::vector<size_t> parity;
    for (size_t shard = k; shard < k + m; ++shard) parity.push_back(shard);
    const std::vector<size_t> lost = random_shards(random, m, k + m);

    stripes.image = stripes.without(parity);
    ASSERT_OK(sheaf_encode(nullptr, stripes.code, stripes.pointers(stripes.image.data()).data(),
                           stripes.len));
    Bytes image = stripes.without(lost);
    peer.decode(stripes.pointers(image.data()), lost, stripes.len);
    ASSERT_TRUE(image == stripes.image) << "the peer decoded Sheaf's shards wrongly";

    stripes.image = stripes.without(parity);
    peer.encode(stripes.pointers(stripes.image.data()), stripes.len);
    image = stripes.without(lost);
    ASSERT_OK(sheaf_reconstruct(nullptr, stripes.code, stripes.pointers(image.data()).data(),
                                present_without(lost, k + m).data(), stripes.len));
    ASSERT_TRUE(image == stripes.image) << "Sheaf decoded the peer's shards wrongly";
  }
}

template <class Byte>
std::vector<Byte*> typed(const std::vector<void*>& shards) {
  std::vector<Byte*> pointers;
  pointers.reserve(shards.size());
  for (void* shard : shards) pointers.push_back(static_cast<Byte*>(shard));
  return pointers;
}

#if SHEAF_HAVE_ISAL
class Isal {
 public:
  Isal(int k, int m, sheaf_matrix_t matrix) : k_(k), m_(m), generator_((k + m) * k) {
    (matrix == SHEAF_MATRIX_ISAL_RS ? gf_gen_rs_matrix : gf_gen_cauchy1_matrix)(generator_.data(),
                                                                                k + m, k);
  }

  void encode(const std::vector<void*>& shards, size_t len) {
    std::vector<uint8_t*> all = typed<uint8_t>(shards);
    multiply(&generator_[k_ * k_], m_, all.data(), all.data() + k_, len);
  }

  // Exactly k survive. They give the data, and the data gives the parity.
  void decode(const std::vector<void*>& shards, const std::vector<size_t>& lost, size_t len) {
    const Bytes present = present_without(lost, shards.size());
    std::vector<uint8_t*> survivors;
    Bytes rows;
    for (size_t i = 0; i < shards.size(); ++i) {
      if (present[i] == 0) continue;
      survivors.push_back(static_cast<uint8_t*>(shards[i]));
      rows.insert(rows.end(), &generator_[i * k_], &generator_[i * k_] + k_);
    }
    Bytes inverse(rows.size());
    ASSERT_EQ(gf_invert_matrix(rows.data(), inverse.data(), k_), 0);
    for (const size_t i : lost) {
      auto* shard = static_cast<uint8_t*>(shards[i]);
      if (i < static_cast<size_t>(k_)) multiply(&inverse[i * k_], 1, survivors.data(), &shard, len);
    }
    encode(shards, len);
  }

 private:
  void multiply(uint8_t* rows, int n_rows, uint8_t** inputs, uint8_t** outputs, size_t len) const {
    Bytes tables(32 * k_ * n_rows);
    ec_init_tables(k_, n_rows, rows, tables.data());
    ec_encode_data(static_cast<int>(len), k_, n_rows, tables.data(), inputs, outputs);
  }

  int k_;
  int m_;
  Bytes generator_;
};

TEST(Peers, Isal) {
  trade_shards<Isal>(SHEAF_MATRIX_ISAL_CAUCHY);
  trade_shards<Isal>(SHEAF_MATRIX_ISAL_RS);
}
#else
TEST(Peers, Isal) { GTEST_SKIP() << "configure did not find ISA-L"; }
#endif

#if SHEAF_HAVE_JERASURE
class Jerasure {
 public:
  Jerasure(int k, int m, sheaf_matrix_t)
      : k_(k), m_(m), rows_(reed_sol_vandermonde_coding_matrix(k, m, 8), std::free) {}

  void encode(const std::vector<void*>& shards, size_t len) {
    std::vector<char*> all = typed<char>(shards);
    jerasure_matrix_encode(k_, m_, 8, rows_.get(), all.data(), all.data() + k_,
                           static_cast<int>(len));
  }

  void decode(const std::vector<void*>& shards, const std::vector<size_t>& lost, size_t len) {
    std::vector<char*> all = typed<char>(shards);
    std::vector<int> erasures(lost.begin(), lost.end());
    erasures.push_back(-1);
    ASSERT_EQ(jerasure_matrix_decode(k_, m_, 8, rows_.get(), 1, erasures.data(), all.data(),
                                     all.data() + k_, static_cast<int>(len)),
              0);
  }

 private:
  int k_;
  int m_;
  std::unique_ptr<int, void (*)(void*)> rows_;
};

TEST(Peers, Jerasure) { trade_shards<Jerasure>(SHEAF_MATRIX_JERASURE); }
#else
TEST(Peers, Jerasure) { GTEST_SKIP() << "configure did not find Jerasure"; }
#endif

}  // namespace
}  // namespace sheaf::test
