/* The shard file, version 1. docs/shards.md has the layout. Stored files depend on all of it. */
#ifndef SHEAF_TOOLS_SHARDS_FORMAT_H
#define SHEAF_TOOLS_SHARDS_FORMAT_H

#include <stddef.h>
#include <stdint.h>

enum { kHeaderBytes = 48, kChecksumBytes = 8, kLargestBlock = 1 << 20 };

/* What all shards of one split have in common. */
typedef struct {
  unsigned k;
  unsigned m;
  unsigned matrix;
  size_t block_bytes;
  uint64_t file_bytes;
  uint64_t file_checksum;
} Split;

void write_header(const Split* split, unsigned index, uint8_t header[kHeaderBytes]);
/* Gives NULL, or what is wrong with it. */
const char* read_header(const uint8_t header[kHeaderBytes], Split* split, unsigned* index);
int same_split(const Split* a, const Split* b);

/* The length of each block of the stripe that holds `bytes` of the file. */
size_t block_length(const Split* split, size_t bytes);
/* It covers the block's place too, so that one that has moved does not pass. */
void block_checksum(const void* block, size_t length, uint64_t stripe, unsigned index,
                    uint8_t checksum[kChecksumBytes]);

#endif
