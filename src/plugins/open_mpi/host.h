// The Open MPI that has loaded the component, as its symbols describe it.
#pragma once

#include <string>

#include "layout.h"

namespace sheaf::open_mpi {

class Host {
 public:
  // Throws, with the reason for the user, if its release or its layout is unknown.
  Host();

  const Class* module_class() const { return module_class_; }
  size_t slots() const { return slots_; }
  // These take the name of a predefined handle's symbol, without "ompi_mpi_". It may not exist.
  bool is_operator(const Operator* op, const std::string& name) const;
  const Datatype* find_datatype(const std::string& name) const;
  size_t bytes_of(const std::string& datatype) const;
  // Negative if there is none. The map is filled in only just before modules are asked for.
  int slot_of(const std::string& datatype) const;

  // The plain loop that the slot starts with, or nullptr if the operator does not fit the type.
  Handler scalar_handler(const Operator& op, int slot) const {
    return scalar_[op.row * slots_ + slot];
  }

 private:
  void* find(const std::string& symbol) const;
  template <class T>
  const T* require(const char* symbol) const;

  void* library_;
  const Class* module_class_;
  const int* slot_by_id_;
  const Handler* scalar_;
  size_t id_offset_;
  size_t slots_;
};

}  // namespace sheaf::open_mpi
