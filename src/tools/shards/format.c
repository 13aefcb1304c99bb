#include "format.h"

#include <sheaf/sheaf.h>
#include <string.h>
#include <xxhash.h>

enum { kVersion = 1, kCheckedBytes = kHeaderBytes - kChecksumBytes };
static const uint8_t kMagic[8] = {'S', 'H', 'E', 'A', 'F', 'S', 'H', 'D'};

static void put(uint8_t* at, int bytes, uint64_t value) {
  for (int i = 0; i < bytes; ++i) at[i] = (uint8_t)(value >> (8 * i));
}

static uint64_t get(const uint8_t* at, int bytes) {
  uint64_t value = 0;
  for (int i = 0; i < bytes; ++i) value |= (uint64_t)at[i] << (8 * i);
  return value;
}

void write_header(const Split* split, unsigned index, uint8_t header[kHeaderBytes]) {
  memcpy(header, kMagic, sizeof kMagic);
  put(header + 8, 4, kVersion);
  put(header + 12, 2, split->k);
  put(header + 14, 2, split->m);
  put(header + 16, 2, index);
  put(header + 18, 2, split->matrix);
  put(header + 20, 4, split->block_bytes);
  put(header + 24, 8, split->file_bytes);
  put(header + 32, 8, split->file_checksum);
  put(header + kCheckedBytes, 8, XXH3_64bits(header, kCheckedBytes));
}

const char* read_header(const uint8_t header[kHeaderBytes], Split* split, unsigned* index) {
  if (memcmp(header, kMagic, sizeof kMagic) != 0) return "it is not a shard file";
  if (get(header + kCheckedBytes, 8) != XXH3_64bits(header, kCheckedBytes)) {
    return "its header is damaged";
  }
  if (get(header + 8, 4) != kVersion) return "its format version is newer than 1";
  split->k = (unsigned)get(header + 12, 2);
  split->m = (unsigned)get(header + 14, 2);
  *index = (unsigned)get(header + 16, 2);
  split->matrix = (unsigned)get(header + 18, 2);
  split->block_bytes = (size_t)get(header + 20, 4);
  split->file_bytes = get(header + 24, 8);
  split->file_checksum = get(header + 32, 8);
  const int is_possible = split->k + split->m <= SHEAF_MAX_SHARDS && *index < split->k + split->m &&
                          split->block_bytes >= 1 && split->block_bytes <= kLargestBlock;
  return is_possible ? NULL : "its header has impossible values";
}

int same_split(const Split* a, const Split* b) {
  return a->k == b->k && a->m == b->m && a->matrix == b->matrix &&
         a->block_bytes == b->block_bytes && a->file_bytes == b->file_bytes &&
         a->file_checksum == b->file_checksum;
}

size_t block_length(const Split* split, size_t bytes) { return (bytes + split->k - 1) / split->k; }

void block_checksum(const void* block, size_t length, uint64_t stripe, unsigned index,
                    uint8_t checksum[kChecksumBytes]) {
  put(checksum, kChecksumBytes, XXH3_64bits_withSeed(block, length, stripe << 8 | index));
}
