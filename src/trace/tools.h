// The vendors' profilers.
#pragma once

#include <cstdint>

namespace sheaf::trace {

struct Tool {
  int (*push)(const char*);
  int (*pop)();
  uint64_t (*start)(const char*);
  void (*stop)(uint64_t);
  void (*mark)(const char*);
};

// Where there is none, these say so on the standard error and give nullptr.
const Tool* find_nvtx();
const Tool* find_roctx();

}  // namespace sheaf::trace
