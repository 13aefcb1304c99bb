// How the lanes of a warp trade words, so that together they can access contiguous memory.
//
// A warp here is 32 neighbouring threads, which is half of a wavefront of 64. All of its lanes must
// make each call.
#pragma once

#include <sheaf/kernel/pack.h>

namespace sheaf::kernel {

constexpr uint32_t kWarpLanes = 32;

SHEAF_DEVICE uint32_t lane_index() { return vendor::index_in_block() % kWarpLanes; }

// The words that `lane` passes to this call.
template <size_t N>
SHEAF_DEVICE Array<uint32_t, N> shuffle(Array<uint32_t, N> words, uint32_t lane) {
  vendor::shuffle(words.at, lane);
  return words;
}
SHEAF_DEVICE uint32_t shuffle(uint32_t word, uint32_t lane) {
  return shuffle(Array<uint32_t, 1>{{word}}, lane).at[0];
}

// items[index], without the run-time index that would put the array on the stack.
template <class T, size_t N>
SHEAF_DEVICE T pick(const T (&items)[N], uint32_t index) {
  T picked = items[0];
  SHEAF_UNROLL
  for (uint32_t i = 1; i < N; ++i) picked = choose(index == i, items[i], picked);
  return picked;
}

// ---- Two ways for a warp to hold 32 * N consecutive packs ----
//
// Striped, a lane's pack i is number 32 * i + lane, so that each access is coalesced. Blocked, it
// is number N * lane + i, so that a lane has whole elements. The change takes N rounds, in each of
// which every lane sends one pack and receives one.

template <size_t N>
struct PackExchange {
  // For an even N, lanes start at different packs, or several would ask the same lane at once.
  static SHEAF_DEVICE uint32_t first_blocked(uint32_t lane) {
    constexpr uint32_t kEvenFactor = N & (0 - N);
    return lane * kEvenFactor / kWarpLanes;
  }
  // Which of this lane's packs travels in that round.
  static SHEAF_DEVICE uint32_t blocked_index(uint32_t round) {
    return (first_blocked(lane_index()) + round) % N;
  }
  static SHEAF_DEVICE uint32_t striped_index(uint32_t round) {
    uint32_t index = 0;
    SHEAF_UNROLL
    for (uint32_t i = 1; i < N; ++i) {
      const uint32_t number = kWarpLanes * i + lane_index();
      index = choose((first_blocked(number / N) + round) % N == number % N, i, index);
    }
    return index;
  }

  // The first round fills every place, and the later ones replace all but its own.
  static SHEAF_DEVICE void receive(uint32_t round, const Pack& pack, uint32_t index,
                                   Array<Pack, N>& packs) {
    SHEAF_UNROLL
    for (uint32_t i = 0; i < N; ++i)
      packs.at[i] = choose(round == 0 || index == i, pack, packs.at[i]);
  }
};

template <size_t N>
SHEAF_DEVICE Array<Pack, N> striped_to_blocked(const Array<Pack, N>& striped) {
  using Exchange = PackExchange<N>;
  Array<Pack, N> blocked = {};
  SHEAF_UNROLL
  for (uint32_t round = 0; round < N; ++round) {
    const uint32_t index = Exchange::blocked_index(round);
    const uint32_t sender = (N * lane_index() + index) % kWarpLanes;
    const Pack sent = pick(striped.at, Exchange::striped_index(round));
    Exchange::receive(round, shuffle(sent, sender), index, blocked);
  }
  return blocked;
}

template <size_t N>
SHEAF_DEVICE Array<Pack, N> blocked_to_striped(const Array<Pack, N>& blocked) {
  using Exchange = PackExchange<N>;
  Array<Pack, N> striped = {};
  SHEAF_UNROLL
  for (uint32_t round = 0; round < N; ++round) {
    const uint32_t index = Exchange::striped_index(round);
    const uint32_t sender = (kWarpLanes * index + lane_index()) / N;
    const Pack sent = pick(blocked.at, Exchange::blocked_index(round));
    Exchange::receive(round, shuffle(sent, sender), index, striped);
  }
  return striped;
}

SHEAF_DEVICE Array<Pack, 1> striped_to_blocked(const Array<Pack, 1>& pack) { return pack; }
SHEAF_DEVICE Array<Pack, 1> blocked_to_striped(const Array<Pack, 1>& pack) { return pack; }

}  // namespace sheaf::kernel
