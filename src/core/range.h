// Memory that a task touches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace sheaf {

inline uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// A task only reads a source. It writes the others, and may read them too.
enum class Role : uint8_t { kSource, kDestination, kVerdicts };

// `count` buffers of `bytes` each, at a distance of `stride`. Neither `count` nor `bytes` is 0.
struct Range {
  bool is_written() const { return role != Role::kSource; }
  size_t total_bytes() const { return count * bytes; }
  // From the start of the first buffer to the end of the last.
  size_t span() const { return (count - 1) * stride + bytes; }
  Range buffer(size_t j) const { return {role, operand, start + j * stride, bytes}; }

  Role role;
  uint32_t operand;  // its position among the task's ranges
  uintptr_t start;
  size_t bytes;
  size_t count = 1;
  size_t stride = 0;
};

// Whether two ranges would share a byte if they had no gaps. It takes one comparison, and holds for
// spans of up to PTRDIFF_MAX.
inline bool spans_overlap(const Range& a, const Range& b) {
  return a.start - b.start + a.span() - 1 < a.span() + b.span() - 1;
}

// Exact if either range is one buffer. Otherwise it may also be true of ranges that interleave.
inline bool overlap(const Range& a, const Range& b) {
  if (!spans_overlap(a, b)) return false;
  const Range& one = a.count == 1 ? a : b;
  const Range& many = a.count == 1 ? b : a;
  if (one.count != 1 || many.stride == 0) return true;
  // Of the buffers that begin before the single one ends, the last reaches furthest.
  const size_t last = (one.start + one.bytes - 1 - many.start) / many.stride;
  return spans_overlap(one, many.buffer(std::min(last, many.count - 1)));
}

}  // namespace sheaf
