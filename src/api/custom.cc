// Registering users' operators, and checking their use.
#include "api/custom.h"

#include <cstring>

#include "api/arithmetic.h"
#include "executor/backends.h"

using namespace sheaf;

namespace {

Status refuse_op(unsigned op) {
  return fail(SHEAF_ERR_INVALID_ARG,
              "op is %d; it must be from sheaf_op_register, and not have been released",
              static_cast<int>(op));
}

Status check_element(const sheaf_op_params_t& params, size_t alignment) {
  if (params.element_size == 0 || params.element_size > SHEAF_MAX_ELEMENT_SIZE) {
    return fail(SHEAF_ERR_INVALID_ARG, "element_size is %zu; it must be from 1 to %d",
                params.element_size, SHEAF_MAX_ELEMENT_SIZE);
  }
  if (alignment > 64 || (alignment & (alignment - 1)) != 0 ||
      params.element_size % alignment != 0) {
    return fail(
        SHEAF_ERR_INVALID_ARG,
        "element_alignment is %zu; it must be a power of two, up to 64, that divides element_size",
        alignment);
  }
  return SHEAF_OK;
}

Status check_kernels(const sheaf_op_params_t& params, unsigned backend) {
  const sheaf_kernels_t& kernels = *params.kernels[backend];
  const char* name = backend_name(backend);
  if (kernels.version / 100 != SHEAF_VERSION / 100) {
    return fail(SHEAF_ERR_UNSUPPORTED,
                "the %s kernels of \"%s\" were compiled with another release's headers; compile "
                "them again for Sheaf %s",
                name, params.name, sheaf_version_string());
  }
  if (kernels.backend != backend || kernels.element_size != params.element_size) {
    return fail(SHEAF_ERR_INVALID_ARG, "kernels[%u] is not for %s and an element_size of %zu",
                backend, name, params.element_size);
  }
  if (params.element_alignment < kernels.element_alignment) {
    return fail(SHEAF_ERR_INVALID_ARG, "element_alignment is %zu; the kernels need %zu",
                params.element_alignment, kernels.element_alignment);
  }
  if (kernels.is_defined) return SHEAF_OK;
  return fail(SHEAF_ERR_UNSUPPORTED,
              "the function of \"%s\" is declared, but is not defined in this program",
              params.name);
}

Status describe(const sheaf_op_params_t& params, custom::Operator* op) {
  SHEAF_TRY(api::require(params.name, "name"));
  if (std::strlen(params.name) > SHEAF_MAX_OP_NAME) {
    return fail(SHEAF_ERR_INVALID_ARG, "name has %zu bytes; the most is %d",
                std::strlen(params.name), SHEAF_MAX_OP_NAME);
  }
  const size_t alignment = params.element_alignment != 0 ? params.element_alignment : 1;
  SHEAF_TRY(check_element(params, alignment));
  bool has_code = params.combine != nullptr;
  for (unsigned backend = 0; backend < std::size(params.kernels); ++backend) {
    if (params.kernels[backend] == nullptr) continue;
    SHEAF_TRY(check_backend(backend));
    SHEAF_TRY(check_kernels(params, backend));
    op->kernels[backend] = *params.kernels[backend];
    has_code = true;
  }
  if (!has_code)
    return fail(SHEAF_ERR_INVALID_ARG, "combine is NULL, and so are all of the kernels");
  if (params.combine != nullptr) op->kernels[SHEAF_CPU] = {};
  std::memcpy(op->name, params.name, std::strlen(params.name));
  op->element_size = static_cast<uint16_t>(params.element_size);
  op->element_alignment = static_cast<uint8_t>(alignment);
  op->combine = params.combine;
  op->released = params.released;
  op->context = params.context;
  return SHEAF_OK;
}

}  // namespace

Status api::check_operator(Executor* executor, unsigned dtype, unsigned op, double alpha,
                           custom::Pin* pin) {
  if (!pin->acquire(op)) return refuse_op(op);
  const char* name = pin->get().name;
  if (dtype != SHEAF_CUSTOM) {
    return fail(
        catalog::find_type(dtype) != nullptr ? SHEAF_ERR_UNSUPPORTED : SHEAF_ERR_INVALID_ARG,
        "dtype is %d; op \"%s\" takes SHEAF_CUSTOM", static_cast<int>(dtype), name);
  }
  if (has_finish(SHEAF_SUM, alpha)) {
    return fail(SHEAF_ERR_INVALID_ARG, "alpha is %.17g; op \"%s\" takes only 1.0", alpha, name);
  }
  const unsigned backend = executor != nullptr ? executor->backend_id() : SHEAF_CPU;
  if (!pin->get().serves(backend)) {
    return fail(SHEAF_ERR_UNSUPPORTED, "op is \"%s\", which has no kernel for the %s back end",
                name, backend_name(backend));
  }
  return backend == SHEAF_CPU ? SHEAF_OK : guarded([&] { return executor->load_operator(*pin); });
}

sheaf_status_t sheaf_op_register(const sheaf_op_params_t* params, sheaf_op_t* op) {
  SHEAF_TRY(api::check_size(params, "params"));
  SHEAF_TRY(api::require(op, "op"));
  custom::Operator description{};
  unsigned added = 0;
  SHEAF_TRY(describe(*params, &description));
  SHEAF_TRY(custom::add(description, &added));
  *op = static_cast<sheaf_op_t>(added);
  return SHEAF_OK;
}

sheaf_status_t sheaf_op_release(sheaf_op_t op) {
  const unsigned id = op;
  return custom::remove(id) ? SHEAF_OK : refuse_op(id);
}
