/* Joins a file from whichever of its shards are sound. */
#ifndef SHEAF_TOOLS_SHARDS_JOIN_H
#define SHEAF_TOOLS_SHARDS_JOIN_H

#include <sheaf/sheaf.h>

enum { kMaxFiles = 1000 };

void join_file(const char* output, char* const* paths, int n_paths, sheaf_backend_t backend);

#endif
