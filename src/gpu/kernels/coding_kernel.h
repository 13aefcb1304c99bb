// The coding kernel. Each block expands the coefficients into tables, and each thread then takes
// one pack of every input, which it reads once for up to four rows.
#pragma once

#include <sheaf/kernel/tuning.h>

#include "erasure/plan.h"
#include "erasure/verdicts.h"
#include "gpu/kernels/galois_pack.h"

namespace sheaf::gpu {

namespace galois = kernel::galois;
using kernel::kPackBytes;
using kernel::Pack;

constexpr size_t kMaxInputs = SHEAF_MAX_SHARDS - 1;

struct CodingPass {
  SHEAF_INLINE uint32_t inputs() const { return n_inputs; }
  SHEAF_INLINE uint8_t coefficient(size_t row, size_t j) const { return coefficients[j][row]; }
  SHEAF_INLINE sheaf_verdict_t parity_shard(size_t row) const { return output_shards[row]; }

  // Cuts shards of that length so that the first output's packs are aligned.
  void cut(size_t bytes, size_t margin) {
    head = margin + (0 - reinterpret_cast<uintptr_t>(outputs[0])) % kPackBytes;
    columns = (bytes - std::min(bytes, head + margin)) / kPackBytes;
    edge = bytes - columns * kPackBytes;
  }

  // A shard is `head` bytes, `columns` packs, and the rest of the `edge` bytes.
  size_t head;
  size_t columns;
  size_t edge;
  size_t stripes;
  size_t stripe_stride;
  sheaf_verdict_t* verdicts;
  uint32_t n_inputs;
  Effect effect;
  uint8_t output_shards[Pass::kMaxRows];
  uint8_t* outputs[Pass::kMaxRows];
  kernel::ListedByValue<kMaxInputs> sources;
  uint8_t coefficients[kMaxInputs][Pass::kMaxRows];
};

// One input's tables, arranged for 128-bit loads.
struct alignas(16) InputTables {
  SHEAF_DEVICE void set(size_t row, const galois::Tables& tables) {
    first[row] = {{tables.low[0], tables.low[1], tables.middle[0], tables.middle[1]}};
    high[row] = tables.high;
  }
  SHEAF_DEVICE galois::Tables get(size_t row) const {
    const Pack words = first[row];
    return {{words.at[0], words.at[1]}, {words.at[2], words.at[3]}, high[row]};
  }

  Pack first[Pass::kMaxRows];
  uint32_t high[Pass::kMaxRows];
};

SHEAF_DEVICE InputTables* block_tables() {
  return kernel::vendor::block_shared<kernel::Array<InputTables, kMaxInputs>>().at;
}

// ---- Access: the alignment tags of reductions, and one more for the bytes at the edges ----

struct SingleByte {
  SHEAF_DEVICE void fetch(const uint8_t* address) { byte = kernel::vendor::load<uint8_t>(address); }
  SHEAF_DEVICE Pack get() const { return {{byte}}; }

  uint32_t byte;
};

SHEAF_DEVICE void put(kernel::Aligned, uint8_t* address, const Pack& pack) {
  kernel::store_pack(address, pack);
}
SHEAF_DEVICE void put(SingleByte, uint8_t* address, const Pack& pack) {
  kernel::vendor::store(address, static_cast<uint8_t>(pack.at[0]));
}
// Unlike a reduction's one destination, the outputs cannot all be brought into line.
SHEAF_DEVICE void put(kernel::Shifted, uint8_t* address, const Pack& pack) {
  const auto skew = reinterpret_cast<uintptr_t>(address);
  if (skew % kPackBytes == 0) return kernel::store_pack(address, pack);
  // Word by word, since HIP's compiler keeps a pack on the stack if it is cut up in two ways.
  SHEAF_UNROLL
  for (size_t i = 0; i < 4; ++i) {
    const uint32_t word = pack.at[i];
    if (skew % 4 == 0) {
      kernel::vendor::store(address + 4 * i, word);
    } else {
      kernel::DeviceMemory::write(address + 4 * i,
                                  kernel::bit_cast<kernel::Array<uint8_t, 4>>(word));
    }
  }
}

// ---- What becomes of the sums ----

struct Writes {};
struct Checks {};

template <class Outcome, class Access>
SHEAF_DEVICE Pack read_output(Outcome, Access load, const uint8_t* address) {
  load.fetch(address);
  return load.get();
}
// A shifted load would take in bytes that other threads are writing.
SHEAF_DEVICE Pack read_output(Writes, kernel::Shifted, const uint8_t* address) {
  const auto skew = reinterpret_cast<uintptr_t>(address);
  if (skew % kPackBytes == 0) return kernel::load_pack(address);
  if (skew % 4 == 0) return kernel::DeviceMemory::read<Pack>(address);
  return kernel::bit_cast<Pack>(
      kernel::DeviceMemory::read<kernel::Array<uint8_t, kPackBytes>>(address));
}

SHEAF_DEVICE bool is_zero(const Pack& pack) {
  return (pack.at[0] | pack.at[1] | pack.at[2] | pack.at[3]) == 0;
}

// One thread's syndromes, as galois::judge takes them.
template <size_t kRowCount>
struct PackSyndromes {
  static constexpr size_t kRows = kRowCount;

  SHEAF_DEVICE void first_column(uint8_t (&column)[kRows]) const {
    uint32_t words[kRows] = {};
    uint32_t any = 0;
    SHEAF_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (any != 0) continue;
      SHEAF_UNROLL
      for (size_t row = 0; row < kRows; ++row) any |= words[row] = packs[row].at[i];
    }
    int shift = 0;
    while ((any >> shift & 0xFF) == 0) shift += 8;
    SHEAF_UNROLL
    for (size_t row = 0; row < kRows; ++row)
      column[row] = static_cast<uint8_t>(words[row] >> shift);
  }

  SHEAF_DEVICE bool is_clear(size_t row) const { return is_zero(packs[row]); }

  SHEAF_DEVICE bool has_ratio_of(size_t j, size_t row) const {
    Pack difference = {};
    galois::Operand<>(packs[row]).add_product(block_tables()[j].get(0), difference);
    galois::Operand<>(packs[0]).add_product(block_tables()[j].get(row), difference);
    return is_zero(difference);
  }

  const Pack (&packs)[kRows];
};

struct SharedVerdict {
  SHEAF_DEVICE sheaf_verdict_t load() const { return kernel::vendor::peek(word); }
  SHEAF_DEVICE sheaf_verdict_t swap(sheaf_verdict_t from, sheaf_verdict_t to) const {
    return kernel::vendor::compare_and_swap(word, from, to);
  }

  sheaf_verdict_t* word;
};

template <class Access, size_t kRows>
SHEAF_DEVICE void finish(Writes, const CodingPass& pass, size_t, size_t offset,
                         const Pack (&sums)[kRows]) {
  SHEAF_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    put(Access{}, pass.outputs[row] + offset, galois::Operand<>::from_sum(sums[row]));
  }
}

// The order of the bytes in a sum does not matter here, since every row has the same.
template <class Access, size_t kRows>
SHEAF_DEVICE void finish(Checks, const CodingPass& pass, size_t stripe, size_t,
                         const Pack (&sums)[kRows]) {
  bool intact = true;
  SHEAF_UNROLL
  for (const Pack& sum : sums) intact = intact && is_zero(sum);
  if (intact) return;
  galois::judge(pass, pass.effect == Effect::kLocate, PackSyndromes<kRows>{sums},
                SharedVerdict{pass.verdicts + stripe});
}

// ---- The loop ----

// Codes one pack of every shard, with the loads of the next `kAhead` inputs in flight. They go as a
// group, since NVIDIA's compiler gives them one scoreboard, and to wait for one is to wait for all.
template <size_t kRows, uint32_t kAhead, class Access, class Outcome>
SHEAF_DEVICE void code_column(const CodingPass& pass, size_t stripe, size_t offset) {
  offset += stripe * pass.stripe_stride;
  Pack sums[kRows] = {};
  SHEAF_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    if (pass.effect == Effect::kStore) continue;
    sums[row] =
        galois::Operand<>::to_sum(read_output(Outcome{}, Access{}, pass.outputs[row] + offset));
  }

  Access loads[kAhead] = {};
  const auto fetch = [&](uint32_t first) {
    // Every pointer is read first. To wait for one between two loads would hold up the second.
    const uint8_t* inputs[kAhead];
    SHEAF_UNROLL
    for (uint32_t slot = 0; slot < kAhead; ++slot) {
      const uint32_t j = first + slot;
      inputs[slot] = kernel::vendor::pinned(source(pass.sources, j < kMaxInputs ? j : 0));
    }
    SHEAF_UNROLL
    for (uint32_t slot = 0; slot < kAhead; ++slot) {
      if (first + slot < pass.n_inputs) loads[slot].fetch(inputs[slot] + offset);
    }
  };
  fetch(0);
  SHEAF_DO_NOT_UNROLL
  for (uint32_t first = 0; first < pass.n_inputs; first += kAhead) {
    Pack packs[kAhead];
    SHEAF_UNROLL
    for (uint32_t slot = 0; slot < kAhead; ++slot) packs[slot] = loads[slot].get();
    fetch(first + kAhead);
    SHEAF_UNROLL
    for (uint32_t slot = 0; slot < kAhead; ++slot) {
      const uint32_t j = first + slot;
      if (j >= pass.n_inputs) continue;
      const galois::Operand<> operand(packs[slot]);
      SHEAF_UNROLL
      for (size_t row = 0; row < kRows; ++row)
        operand.add_product(block_tables()[j].get(row), sums[row]);
    }
  }
  finish<Access>(Outcome{}, pass, stripe, offset, sums);
}

template <size_t kRows, class Alignment, class Outcome, class Shape = kernel::CodingShape>
SHEAF_KERNEL(Shape::kThreads, Shape::kActiveBlocks)
void coding_kernel(const CodingPass pass) {
  namespace vendor = kernel::vendor;
  for (size_t i = vendor::index_in_block(); i < pass.n_inputs * kRows; i += Shape::kThreads) {
    block_tables()[i / kRows].set(i % kRows,
                                  galois::tables_of(pass.coefficient(i % kRows, i / kRows)));
  }
  vendor::block_barrier();

  const size_t columns = pass.stripes * pass.columns;
  size_t item = vendor::thread_index();
  for (; item < columns; item += vendor::thread_count()) {
    const size_t offset = pass.head + item % pass.columns * kPackBytes;
    code_column<kRows, Shape::kLoads, Alignment, Outcome>(pass, item / pass.columns, offset);
  }
  for (item -= columns; item < pass.stripes * pass.edge; item += vendor::thread_count()) {
    const size_t byte = item % pass.edge;
    const size_t offset = byte < pass.head ? byte : byte + pass.columns * kPackBytes;
    code_column<kRows, 1, SingleByte, Outcome>(pass, item / pass.edge, offset);
  }
}

}  // namespace sheaf::gpu
