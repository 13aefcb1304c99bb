// Checks on a caller's pointers and structs. Each throws a Failure that names the argument.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "comm.h"
#include "core/struct_size.h"

namespace sheaf {
SHEAF_FIRST_SIZE(sheaf_mpi_buffer_t, 64);
SHEAF_FIRST_SIZE(sheaf_mpi_params_t, 40);
SHEAF_FIRST_SIZE(sheaf_mpi_placement_t, 32);
SHEAF_FIRST_SIZE(sheaf_mpi_findings_t, 48);
SHEAF_FIRST_SIZE(sheaf_mpi_holdings_t, 56);
}  // namespace sheaf

namespace sheaf::checkpoint {

inline void require(const void* pointer, const char* name) {
  if (pointer == nullptr) refuse(std::string(name) + " is NULL");
}

template <class Struct>
void check_size(const Struct* given, const char* name) {
  require(given, name);
  char why[160];
  if (!has_valid_size(*given, name, why)) refuse(why);
}

template <class Struct>
Struct read_checked(const Struct* given, const char* name) {
  check_size(given, name);
  return read_struct(given);
}

}  // namespace sheaf::checkpoint
