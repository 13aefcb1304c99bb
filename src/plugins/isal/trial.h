// A small stripe on which a function of ISA-L's and its stand-in can be compared.
#pragma once

#include <cstring>

#include "plugins/isal/tables.h"

namespace sheaf::isal {

struct Trial {
  static constexpr int kLen = 128;
  static constexpr int kSources = 3;
  static constexpr int kRows = 2;

  explicit Trial(const TableForm& form) {
    uint32_t state = 1;
    const auto next = [&state] { return static_cast<uint8_t>((state = state * 69069 + 1) >> 24); };
    for (int i = 0; i < kRows * kSources; ++i) form.write(next() | 0x82, tables + i * form.bytes);
    for (int i = 0; i < kSources + kRows; ++i) {
      shards[i] = bytes[i];
      for (uint8_t& byte : bytes[i]) byte = next();
    }
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  void** parity() { return shards + kSources; }
  bool has_bytes_of(const Trial& other) const {
    return std::memcmp(bytes, other.bytes, sizeof bytes) == 0;
  }

  alignas(64) uint8_t bytes[kSources + kRows][kLen];
  // There is room for the largest form, since the function may read another than was written.
  alignas(64) uint8_t tables[kRows * kSources * kMaxTableBytes] = {};
  void* shards[kSources + kRows];
};

}  // namespace sheaf::isal
