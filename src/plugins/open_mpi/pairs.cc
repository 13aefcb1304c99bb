#include "pairs.h"

#include <cstring>
#include <initializer_list>

namespace sheaf::open_mpi {
namespace {

// Each name stands for all datatypes of its slot. The C types of fixed width come first, since
// their loops serve the others of that width too.
struct Family {
  std::initializer_list<sheaf_dtype_t> dtypes;
  std::initializer_list<const char*> datatypes;
};

bool is_integer(sheaf_dtype_t dtype) { return dtype <= SHEAF_UINT64; }

// Open MPI's vector code is as fast as Sheaf's, except that for these it is wrong or has none.
bool beats_vector_code(sheaf_dtype_t dtype, sheaf_op_t op) {
  const size_t bytes = sheaf_dtype_size(dtype);
  // It saturates narrow sums, and whether a NaN survives depends on where it stands.
  if (op == SHEAF_SUM) return is_integer(dtype) && bytes <= 2;
  if (op == SHEAF_MIN || op == SHEAF_MAX) return !is_integer(dtype) || bytes == 8;
  return op == SHEAF_PROD && is_integer(dtype) && (bytes == 1 || bytes == 8);
}

// Tries the slot's own loop on positive values whose results round. That shows a type which is not
// what its size suggests, a Fortran whose true is not 1, and a build that fuses products.
bool agrees(Handler stock, sheaf_dtype_t dtype, OwnModule* module) {
  const sheaf_op_t op = module->sheaf_op;
  const bool is_logical = op == SHEAF_LAND || op == SHEAF_LOR || op == SHEAF_LXOR;
  const size_t size = sheaf_dtype_size(dtype);
  alignas(16) uint8_t in[512];
  alignas(16) uint8_t ours[512];
  alignas(16) uint8_t theirs[512];
  for (size_t i = 0; i < sizeof in; ++i) {
    in[i] = is_logical ? i % (2 * size) == 0 : 0x3C + i * 7 % 5;
    ours[i] = theirs[i] = is_logical ? i % (3 * size) == 0 : 0x3D + i * 5 % 3;
  }
  // A quarter of the buffers, in case the type is wider than it says.
  int count = static_cast<int>(sizeof in / 4 / size);
  Datatype* unused = nullptr;
  stock(in, theirs, &count, &unused, module);
  return sheaf_reduce_strided(nullptr, ours, ours, in, 1, 0, count, dtype, op, 1) == SHEAF_OK &&
         std::memcmp(ours, theirs, sizeof ours) == 0;
}

void consider(const Host& host, const Operator& op, const char* datatype, sheaf_dtype_t dtype,
              OwnModule* module) {
  const int slot = host.slot_of(datatype);
  const Handler scalar = slot >= 0 ? host.scalar_handler(op, slot) : nullptr;
  if (scalar == nullptr || !agrees(scalar, dtype, module)) return;
  if (module->stock[dtype] == nullptr) module->stock[dtype] = scalar;
  if (op.handlers[slot] == scalar || beats_vector_code(dtype, module->sheaf_op)) {
    module->handlers[slot] = handler_for(dtype, module->sheaf_op);
  }
}

}  // namespace

void install_pairs(const Host& host, const Operator& op, OwnModule* module) {
  const Family families[] = {
      {{SHEAF_INT8, SHEAF_INT16, SHEAF_INT32, SHEAF_INT64},
       {"int8_t", "int16_t", "int32_t", "int64_t", "long", "integer", "integer1", "integer2",
        "integer4", "integer8", "logical"}},
      {{SHEAF_UINT8, SHEAF_UINT16, SHEAF_UINT32, SHEAF_UINT64},
       {"uint8_t", "uint16_t", "uint32_t", "uint64_t", "unsigned_long", "byte", "c_bool",
        "cxx_bool"}},
      {{SHEAF_FLOAT16, SHEAF_FLOAT32, SHEAF_FLOAT64},
       {"float", "double", "short_float", "real", "dblprec", "real2", "real4", "real8"}},
      {{SHEAF_COMPLEX64, SHEAF_COMPLEX128},
       {"c_float_complex", "c_double_complex", "cplex", "dblcplex"}}};
  for (const Family& family : families) {
    for (const char* datatype : family.datatypes) {
      for (const sheaf_dtype_t dtype : family.dtypes) {
        if (sheaf_dtype_size(dtype) == host.bytes_of(datatype))
          consider(host, op, datatype, dtype, module);
      }
    }
  }
  if (module->stock[SHEAF_INT64] != nullptr) module->offset = host.find_datatype("offset");
  for (size_t slot = 0; slot < host.slots() && tally.is_kept(); ++slot) {
    if (module->handlers[slot] != nullptr || op.handlers[slot] == nullptr) continue;
    module->left[slot] = op.handlers[slot];
    module->handlers[slot] = counting_handler(slot);
  }
}

}  // namespace sheaf::open_mpi
