// The part of Open MPI's private interface that an `op` component needs, for 4.1 and 5.0 on 64
// bits. The length of its tables differs between them, so host.h reads that at run time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sheaf::open_mpi {

struct Datatype;
struct Operator;
struct Module;

// inout[i] = inout[i] op in[i]. It cannot fail.
using Handler = void (*)(const void* in, void* inout, int* count, Datatype** type, Module* module);

struct Class {
  unsigned char unused[56];
  size_t instance_bytes;
};

struct Object {
  const Class* of_class;
  int32_t references;
};

// A slot is an index into a table of handlers, and stands for one C or Fortran type.
constexpr size_t kMaxSlots = 64;

// A module serves one operator. Its handlers of two buffers are followed by as many of three, and a
// null one leaves the slot as it was.
struct Module {
  Object object;
  int (*enable)(Module*, Operator*);
  Operator* op;
  Handler handlers[2 * kMaxSlots];
};

// It goes on with a module for each handler, and then both again for three buffers.
struct Operator {
  Object object;
  char name[64];
  int32_t kind;
  uint32_t flags;
  int32_t row;  // of the table of scalar handlers
  Handler handlers[kMaxSlots];
};

// Open MPI's own datatype follows this base, whose length varies, and starts with an int of id.
struct Datatype {
  Object object;
  unsigned char unused[8];
  size_t bytes;
};

struct Version {
  int major;
  int minor;
  int release;
};

struct Component {
  Version interface;
  char project[16];
  Version project_version;
  char framework[32];
  Version framework_version;
  char name[64];
  Version version;
  void* hooks[4];
  unsigned char reserved[32];
  unsigned char metadata[36];
  int (*takes_part)(bool has_progress_threads, bool has_threads);  // 0 is yes
  Module* (*offer_module)(Operator*, int* priority);
};

constexpr int kSuccess = 0;
constexpr int kNotSupported = -8;

static_assert(sizeof(Component) == 280 && offsetof(Component, takes_part) == 264);
static_assert(offsetof(Module, handlers) == 32 && offsetof(Operator, handlers) == 96);

}  // namespace sheaf::open_mpi
