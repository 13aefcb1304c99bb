// Little-endian numbers and checksums, as parity files store them.
#pragma once

#include <xxhash.h>
#if __has_include(<xxh_x86dispatch.h>) && defined(__x86_64__)
#include <xxh_x86dispatch.h>  // picks AVX2 or AVX-512 at run time, for the same checksum
#endif

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace sheaf::checkpoint {

constexpr size_t kChecksumBytes = 8;

inline void put(std::string* out, uint64_t value, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) out->push_back(static_cast<char>(value >> (8 * i)));
}

inline uint64_t get(std::string_view in, size_t offset, size_t bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes; ++i)
    value |= uint64_t{static_cast<uint8_t>(in[offset + i])} << (8 * i);
  return value;
}

inline uint64_t checksum_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

inline void seal(std::string* out) { put(out, checksum_of(*out), kChecksumBytes); }

// Whether the first `bytes` end with the checksum of the others.
inline bool is_sealed(std::string_view in, size_t bytes) {
  const size_t covered = bytes - kChecksumBytes;
  return in.size() >= bytes &&
         get(in, covered, kChecksumBytes) == checksum_of(in.substr(0, covered));
}

class Checksum {
 public:
  Checksum() : state_(XXH3_createState(), XXH3_freeState) {
    if (state_ == nullptr) throw std::bad_alloc();
    reset();
  }

  void reset() { XXH3_64bits_reset(state_.get()); }
  void add(const void* bytes, size_t count) {
    if (count != 0) XXH3_64bits_update(state_.get(), bytes, count);
  }
  uint64_t value() const { return XXH3_64bits_digest(state_.get()); }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_;
};

}  // namespace sheaf::checkpoint
