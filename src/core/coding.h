// A checked coding task. Encode, reconstruct, update, verify and locate are all one operation: a
// small matrix over GF(2^8) times a list of buffers.
#pragma once

#include <sheaf/sheaf.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/task.h"

namespace sheaf {

// One coefficient, in the forms that processors multiply by.
struct alignas(32) NibbleTables {
  uint8_t low[16];   // its products with 0 to 15
  uint8_t high[16];  // and with those times 16
};
using BitMatrix = uint64_t;  // as GFNI's affine instruction takes it

// A matrix that is ready for use. It never changes, and posted work shares its ownership.
struct Plan : std::enable_shared_from_this<Plan> {
  std::vector<uint8_t> inputs;   // the shard of each column
  std::vector<uint8_t> outputs;  // and of each row
  std::vector<uint8_t> is_ones;  // by row

  // Empty unless the matrix has a paired form, as a small Cauchy one does. That form takes columns
  // two at a time, with x + y in the place of x. Each of its first rows, half of them all, is the
  // sum of an output and the one half the rows on, and in those y drops out. So a 2-by-2 block
  // costs three multiplications, not four. This has the output of each row.
  std::vector<uint8_t> paired_rows;

  // Row by row, and then the rows of the paired form.
  std::vector<uint8_t> coefficients;
  std::vector<NibbleTables> nibble_tables;
  std::vector<BitMatrix> bit_matrices;
};

// What a task does with the products.
enum class Effect : uint8_t {
  kStore,
  kAdd,     // XORs them into the outputs
  kVerify,  // compares them with the outputs
  kLocate,  // and names the shard that explains a difference
};

// The rows that one pass over the inputs computes.
struct Pass {
  static constexpr size_t kMostRows = 4;

  size_t n_rows;
  uint8_t rows[kMostRows];
};

struct Coding {
  bool writes() const { return effect <= Effect::kAdd; }
  size_t n_outputs() const { return plan->outputs.size(); }
  size_t bytes_read() const { return stripes * bytes * n_inputs; }
  size_t bytes_written() const { return writes() ? stripes * bytes * n_outputs() : 0; }

  // Of the first stripe.
  const uint8_t* input(size_t j) const { return source(shards, j); }
  uint8_t* output(size_t row) const { return const_cast<uint8_t*>(source(shards, n_inputs + row)); }

  // Where a row's coefficient for input 0 is in the plan. The next is `column_step` further on.
  size_t row_start(size_t row) const { return row * plan->inputs.size() + first_column; }

  // To locate, every pass starts with the first two rows, since their ratio names the shard.
  size_t fixed_rows() const { return effect == Effect::kLocate ? 2 : 0; }
  size_t n_passes() const {
    if (n_outputs() <= Pass::kMostRows) return 1;
    const size_t each = Pass::kMostRows - fixed_rows();
    return (n_outputs() - fixed_rows() + each - 1) / each;
  }
  Pass pass(size_t index) const {
    if (n_outputs() <= Pass::kMostRows) return {n_outputs(), {0, 1, 2, 3}};
    const size_t fixed = fixed_rows();
    const auto start_of = [&](size_t i) { return fixed + (n_outputs() - fixed) * i / n_passes(); };
    Pass pass{fixed, {0, 1}};
    for (size_t row = start_of(index), end = start_of(index + 1); row < end; ++row) {
      pass.rows[pass.n_rows++] = static_cast<uint8_t>(row);
    }
    return pass;
  }

  const Plan* plan;
  Listed shards;  // the inputs, then the outputs
  uint32_t n_inputs;
  uint32_t first_column;
  uint32_t column_step;  // 0 if every input has the same column
  Effect effect;
  size_t bytes;  // of each shard; 0 only for a task that has verdicts to write
  size_t stripes;
  size_t stripe_stride;
  sheaf_verdict_t* verdicts;  // one for each stripe, unless the task writes
};

// A copy that needs nothing of the poster's but the payloads.
class OwnedCoding {
 public:
  explicit OwnedCoding(const Coding& task) : task_(task), plan_(task.plan->shared_from_this()) {
    std::copy_n(task.shards.pointers, task.n_inputs + task.n_outputs(), pointers_);
    task_.shards = {pointers_};
  }
  OwnedCoding(const OwnedCoding&) = delete;
  OwnedCoding& operator=(const OwnedCoding&) = delete;

  const Coding& get() const { return task_; }

 private:
  Coding task_;
  std::shared_ptr<const Plan> plan_;
  const void* pointers_[SHEAF_MAX_SHARDS + 1];  // an update of a 1+255 code has the most
};

}  // namespace sheaf
