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
  bool is_checked = false;
  bool allows_in_place = false;          // whether an output may be exactly an input
  const void* at[SHEAF_MAX_SHARDS + 1];  // an update of a 1+255 code has the most

  // For messages: what the caller calls the first few, and then the array that has the rest.
  const char* const* names = nullptr;
  size_t n_names = 0;
  const char* array = "shards";
  size_t n_inputs = 0;  // that lie in an array of their own, before that one
};

// Appends an array of the caller's.
Status add_list(const void* const* list, size_t count, Shards* shards);

// With `apart`, no two shards may overlap.
Status add_stripes(const sheaf_stripes_t* stripes, size_t count, bool apart, Shards* shards);

// Whether the shards are strided, and so checked already, or each ends before the next begins. Then
// none is NULL or overlaps another, and a task that writes them needs no `check_ranges`.
inline bool are_known_apart(const Shards& shards) {
  if (shards.is_checked) return true;
  uintptr_t reached = 1;
  for (size_t i = 0; i < shards.count; ++i) {
    const uintptr_t start = address(shards.at[i]);
    if (start < reached || __builtin_add_overflow(start, shards.len, &reached)) return false;
  }
  return shards.len <= PTRDIFF_MAX;
}

// Checks a task on those shards, which has one stripe if it writes. Its list holds them in their
// own order, or else in that of `indices`.
Status check_ranges(const CodingTask& task, const Shards& shards, const uint8_t* indices = nullptr);

}  // namespace sheaf::api
