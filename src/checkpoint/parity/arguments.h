// Checks on a caller's pointers and structs. Each throws a Failure that names the argument.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "comm.h"
#include "core/struct_size.h"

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
  return *given;
}

}  // namespace sheaf::checkpoint
