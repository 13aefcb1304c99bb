// Questions about the library and the machine.
#include "api/boundary.h"
#include "config.h"
#include "core/catalog.h"
#include "cpu/runtime/backend.h"
#include "executor/backends.h"

using namespace sheaf;

unsigned sheaf_version(void) { return SHEAF_VERSION; }

const char* sheaf_version_string(void) { return PACKAGE_VERSION; }

sheaf_status_t sheaf_device_count(sheaf_backend_t backend, int* count) {
  const unsigned id = backend;
  SHEAF_TRY(check_backend(id));
  SHEAF_TRY(api::require(count, "count"));
  return guarded([&] {
    const Backend* found = nullptr;
    SHEAF_TRY(find_backend(id, &found));
    return found->device_count(count);
  });
}

sheaf_status_t sheaf_current_device(sheaf_backend_t backend, int* device) {
  const unsigned id = backend;
  SHEAF_TRY(check_backend(id));
  SHEAF_TRY(api::require(device, "device"));
  return guarded([&] {
    const Backend* found = nullptr;
    int current = SHEAF_CURRENT_DEVICE;
    SHEAF_TRY(find_device(id, &current, &found));
    *device = current;
    return SHEAF_OK;
  });
}

sheaf_status_t sheaf_device_name(sheaf_backend_t backend, int device, char* name, size_t size) {
  const unsigned id = backend;
  SHEAF_TRY(check_backend(id));
  SHEAF_TRY(api::require(name, "name"));
  if (size == 0) return fail(SHEAF_ERR_INVALID_ARG, "size is 0; a name needs room for its NUL");
  return guarded([&] {
    const Backend* found = nullptr;
    SHEAF_TRY(find_device(id, &device, &found));
    return found->device_name(device, name, size);
  });
}

sheaf_status_t sheaf_cpu_isa(const char** name) {
  SHEAF_TRY(api::require(name, "name"));
  return cpu::isa_name(name);
}

sheaf_status_t sheaf_cpu_coding_method(const char** name) {
  SHEAF_TRY(api::require(name, "name"));
  return cpu::coding_method(name);
}

const char* sheaf_backend_name(sheaf_backend_t backend) { return backend_name(backend); }

const char* sheaf_dtype_name(sheaf_dtype_t dtype) {
  const catalog::Type* type = catalog::find_type(dtype);
  return type != nullptr ? type->name : nullptr;
}

const char* sheaf_op_name(sheaf_op_t op) {
  const unsigned id = op;
  custom::Pin pin;
  return pin.acquire(id) ? pin.get().name : catalog::op_name(id);
}

const char* sheaf_format_name(sheaf_format_t format) {
  const unsigned id = format;
  return id < kFormatCount ? kFormatFacts[id].name : nullptr;
}

size_t sheaf_dtype_size(sheaf_dtype_t dtype) {
  const catalog::Type* type = catalog::find_type(dtype);
  return type != nullptr ? type->size : 0;
}

int sheaf_op_supported(sheaf_dtype_t dtype, sheaf_op_t op) {
  const unsigned type = dtype;
  if (type == SHEAF_CUSTOM) return custom::Pin().acquire(op) ? 1 : 0;
  return catalog::find_kernel(type, op) != catalog::kNoKernel ? 1 : 0;
}

const char* sheaf_status_string(sheaf_status_t status) {
  switch (status) {
    case SHEAF_OK:
      return "success";
    case SHEAF_IN_PROGRESS:
      return "in progress";
    case SHEAF_ERR_INVALID_ARG:
      return "invalid argument";
    case SHEAF_ERR_UNSUPPORTED:
      return "unsupported";
    case SHEAF_ERR_NO_MEMORY:
      return "out of memory";
    case SHEAF_ERR_NO_DEVICE:
      return "no device";
    case SHEAF_ERR_DEVICE:
      return "device failure";
    case SHEAF_ERR_TIMEOUT:
      return "timed out";
    case SHEAF_ERR_BUSY:
      return "busy";
    case SHEAF_ERR_UNRECOVERABLE:
      return "unrecoverable";
    case SHEAF_ERR_CORRUPT:
      return "corrupt data";
    case SHEAF_ERR_IO:
      return "input or output failed";
    case SHEAF_ERR_PEER:
      return "a peer failed";
    default:
      return "unknown status";
  }
}

const char* sheaf_last_error(void) { return message_buffer(); }
