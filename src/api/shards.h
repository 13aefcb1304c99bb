// The two ways in which a caller lays out shards, and the rules that each must keep.
#pragma once

#include "api/boundary.h"

namespace sheaf::api {

// The shards of the first stripe, and how the others follow.
struct Shards {
  size_t count = 0;
  size_t len = 0;
  size_t stripes = 1;
  size_t stripe_stride = 0;
  const void* at[SHEAF_MAX_SHARDS + 1];  // an update of a 1+255 code has the most

  // For messages: what the caller calls the first few, and then the array that has the rest.
  const char* const* names = nullptr;
  size_t n_names = 0;
  const char* array = "shards";
};

// Appends an array of the caller's.
Status take_list(const void* const* list, size_t count, Shards* shards);

// With `apart`, no two shards may overlap.
Status take_stripes(const sheaf_stripes_t* stripes, size_t count, bool apart, Shards* shards);

[[gnu::cold]] Status refuse_shard(const Shards& shards, size_t i);
[[gnu::cold]] Status refuse_overlap(const Shards& shards, size_t output, size_t other);

inline Status check_shard(const Shards& shards, size_t i) {
  const uintptr_t start = address(shards.at[i]);
  const bool fits = shards.len <= PTRDIFF_MAX && start <= UINTPTR_MAX - shards.len;
  return start != 0 && fits ? SHEAF_OK : refuse_shard(shards, i);
}

// Whether each shard ends before the next begins, as in one block. Then none is NULL or overlaps.
inline bool lie_in_order(const Shards& shards) {
  uintptr_t reached = 1;
  for (size_t i = 0; i < shards.count; ++i) {
    const uintptr_t start = address(shards.at[i]);
    if (start < reached || __builtin_add_overflow(start, shards.len, &reached)) return false;
  }
  return shards.len <= PTRDIFF_MAX;
}

// Against every other shard that is not NULL.
inline Status check_output(const Shards& shards, size_t output) {
  const uintptr_t lowest = address(shards.at[output]) - (shards.len - 1);
  for (size_t i = 0; i < shards.count; ++i) {
    if (address(shards.at[i]) - lowest >= 2 * shards.len - 1) continue;
    if (i != output && shards.at[i] != nullptr) return refuse_overlap(shards, output, i);
  }
  return SHEAF_OK;
}

Status check_verdicts(const Shards& shards, const sheaf_verdict_t* verdicts);

}  // namespace sheaf::api
