/* What splitting and joining both work with. */
#ifndef SHEAF_TOOLS_SHARDS_CODER_H
#define SHEAF_TOOLS_SHARDS_CODER_H

#include <xxhash.h>

#include "format.h"
#include "tools/program.h"

/* The blocks of a stripe lie end to end in the workspace. */
typedef struct {
  Split split;
  Workspace space;
  sheaf_code_t* code;
  XXH3_state_t* checksum; /* of the file so far */
} Coder;

Coder open_coder(const Split* split, sheaf_backend_t backend);
void close_coder(const Coder* coder);

/* Encodes, or given `present`, rebuilds the data. */
void code_stripe(const Coder* coder, size_t length, const uint8_t* present);
/* For a stripe that has all its blocks. */
sheaf_verdict_t locate_damage(const Coder* coder, size_t length);

#endif
