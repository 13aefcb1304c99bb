// The steps of each collective. They follow from the signature alone, so all ranks take the same.
// `Link` is a Channel, or in a test something that counts what one would touch.
//
// Every element is folded once, from all ranks' versions in rank order. So no schedule changes a
// bit.
#pragma once

#include <algorithm>

#include "core/error.h"
#include "core/range.h"
#include "core/task.h"
#include "cpu/simd/traffic.h"

namespace sheaf::group {

using cpu::kCacheLine;

// One rank's buffers in a reduction.
struct Operands {
  uint8_t* dst;
  const uint8_t* src;
  size_t element;  // its size
};

constexpr unsigned kEveryRank = ~0U;

// Calls `action(offset, bytes)` for each part of up to `step` bytes, and once if there are none.
template <class Action>
SHEAF_ALWAYS_INLINE Status for_each_part(size_t bytes, size_t step, Action action) {
  size_t offset = 0;
  do {
    const size_t part = std::min(step, bytes - offset);
    SHEAF_TRY(action(offset, part));
    offset += part;
  } while (offset != bytes);
  return SHEAF_OK;
}

template <class Link>
Status send(Link& link, const uint8_t* src, size_t bytes) {
  uint8_t* payload = nullptr;
  SHEAF_TRY(link.claim(&payload));
  link.copy(payload, src, bytes);
  link.post();
  return SHEAF_OK;
}

// ---- Reductions to one rank, or to all ----

// Whether each receiver folds all of the data, in one step. It then reads every rank's bytes, which
// suits two ranks, and otherwise only short messages.
inline bool folds_whole(size_t bytes, unsigned ranks) {
  constexpr size_t kMaxBytesRead = 8 << 10;
  return ranks <= 2 || bytes <= 2 * kCacheLine || bytes <= kMaxBytesRead / ranks;
}

template <class Link>
Status reduce_whole(Link& link, const Operands& part, size_t bytes, unsigned root) {
  SHEAF_TRY(send(link, part.src, root == link.rank() ? 0 : bytes));
  if (root != kEveryRank && root != link.rank()) return SHEAF_OK;
  SHEAF_TRY(link.receive_all());
  return link.fold(part.dst, part.src, 0, bytes);
}

// Each rank folds one piece, and in a second step the receivers gather the totals.
template <class Link>
Status reduce_in_pieces(Link& link, const Operands& part, size_t bytes, unsigned root) {
  const size_t unit = std::max<size_t>(kCacheLine / part.element, 1) * part.element;
  const size_t piece = ((bytes - 1) / (unit * link.ranks()) + 1) * unit;
  const auto start_of = [&](unsigned rank) { return std::min(rank * piece, bytes); };
  const size_t start = start_of(link.rank());
  const size_t end = start_of(link.rank() + 1);

  uint8_t* payload = nullptr;
  SHEAF_TRY(link.claim(&payload));
  link.copy(payload, part.src, start);
  link.copy(payload + end, part.src + end, bytes - end);
  link.post();
  SHEAF_TRY(link.receive_all());
  SHEAF_TRY(link.claim(&payload));
  SHEAF_TRY(link.fold(payload, part.src + start, start, end - start));
  link.post();
  if (root != kEveryRank && root != link.rank()) return SHEAF_OK;

  link.copy(part.dst + start, payload, end - start);
  SHEAF_TRY(link.receive_all());
  for (unsigned peer = 0; start_of(peer) != bytes; ++peer) {
    if (peer != link.rank())
      link.copy(part.dst + start_of(peer), link.payload_of(peer),
                start_of(peer + 1) - start_of(peer));
  }
  return SHEAF_OK;
}

// `root` may be kEveryRank.
template <class Link>
Status reduce(Link& link, const Operands& all, size_t bytes, unsigned root) {
  const bool receives = root == kEveryRank || root == link.rank();
  const size_t step =
      bytes <= link.capacity() ? bytes : link.capacity() / all.element * all.element;
  return for_each_part(bytes, step, [&](size_t offset, size_t length) {
    const Operands part{receives ? all.dst + offset : nullptr, all.src + offset, all.element};
    return folds_whole(length, link.ranks()) ? reduce_whole(link, part, length, root)
                                             : reduce_in_pieces(link, part, length, root);
  });
}

// ---- Reduce-scatter ----

// In a step, each rank sends the same stretch of many ranks' pieces, and those ranks fold it. A dst
// at the start of src overwrites only pieces up to the rank's own, and only what has been sent.
template <class Link>
Status reduce_scatter(Link& link, const Operands& all, const size_t* counts) {
  const unsigned ranks = link.ranks();
  const size_t longest = *std::max_element(counts, counts + ranks) * all.element;
  const size_t unit = std::max<size_t>(kCacheLine / all.element, 1) * all.element;
  const size_t stretch =
      std::min(longest, std::max<size_t>(link.capacity() / ranks / unit, 1) * unit);
  const size_t ranks_at_once =
      stretch * ranks <= link.capacity() ? ranks : link.capacity() / stretch;

  return for_each_part(longest, stretch, [&](size_t offset, size_t) {
    const uint8_t* piece = all.src;
    return for_each_part(ranks, ranks_at_once, [&](size_t first, size_t count) {
      uint8_t* payload = nullptr;
      SHEAF_TRY(link.claim(&payload));
      const uint8_t* own = nullptr;
      size_t own_bytes = 0;
      for (size_t rank = first; rank != first + count; piece += counts[rank++] * all.element) {
        const size_t piece_bytes = counts[rank] * all.element;
        if (piece_bytes <= offset) continue;
        const size_t bytes = std::min(stretch, piece_bytes - offset);
        uint8_t* const place = payload + (rank - first) * stretch;
        if (rank == link.rank()) {
          // A kernel cannot read a source that its destination overlaps in part.
          const size_t distance = address(piece) - address(all.dst);
          own = distance != 0 && distance < bytes ? place : piece + offset;
          own_bytes = bytes;
          if (own != place) continue;
        }
        link.copy(place, piece + offset, bytes);
      }
      link.post();
      if (link.rank() - first >= count) return SHEAF_OK;
      SHEAF_TRY(link.receive_all());
      return own_bytes == 0
                 ? SHEAF_OK
                 : link.fold(all.dst + offset, own, (link.rank() - first) * stretch, own_bytes);
    });
  });
}

// ---- Moving bytes ----

template <class Link>
Status allgather(Link& link, uint8_t* dst, const uint8_t* src, size_t bytes) {
  return for_each_part(bytes, link.capacity(), [&](size_t offset, size_t length) {
    SHEAF_TRY(send(link, src + offset, length));
    SHEAF_TRY(link.receive_all());
    for (unsigned peer = 0; peer < link.ranks(); ++peer)
      link.copy(dst + peer * bytes + offset,
                peer == link.rank() ? src + offset : link.payload_of(peer), length);
    return SHEAF_OK;
  });
}

// In a step, each rank sends the same stretch of every piece.
template <class Link>
Status alltoall(Link& link, uint8_t* dst, const uint8_t* src, size_t bytes) {
  const size_t stretch = link.capacity() / link.ranks() / kCacheLine * kCacheLine;
  return for_each_part(bytes, stretch, [&](size_t offset, size_t length) {
    uint8_t* payload = nullptr;
    SHEAF_TRY(link.claim(&payload));
    for (unsigned peer = 0; peer < link.ranks(); ++peer) {
      if (peer != link.rank())
        link.copy(payload + peer * length, src + peer * bytes + offset, length);
    }
    link.post();
    SHEAF_TRY(link.receive_all());
    for (unsigned peer = 0; peer < link.ranks(); ++peer) {
      const size_t place = peer * bytes + offset;
      link.copy(dst + place,
                peer == link.rank() ? src + place : link.payload_of(peer) + link.rank() * length,
                length);
    }
    return SHEAF_OK;
  });
}

template <class Link>
Status broadcast(Link& link, uint8_t* buffer, size_t bytes, unsigned root) {
  return for_each_part(bytes, link.capacity(), [&](size_t offset, size_t length) {
    if (root == link.rank()) return send(link, buffer + offset, length);
    SHEAF_TRY(send(link, nullptr, 0));
    SHEAF_TRY(link.receive(root));
    link.copy(buffer + offset, link.payload_of(root), length);
    return SHEAF_OK;
  });
}

template <class Link>
Status barrier(Link& link) {
  SHEAF_TRY(send(link, nullptr, 0));
  return link.receive_all();
}

}  // namespace sheaf::group
