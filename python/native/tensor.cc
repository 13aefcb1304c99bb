#include "tensor.h"

namespace sheaf::python {
namespace {

using namespace nb::literals;
using Code = nb::dlpack::dtype_code;

// One of PyTorch's functions or unbound methods. Looking a method up takes as long as calling it.
class Function {
 public:
  Function(nb::handle owner, const char* name) : function_(nb::getattr(owner, name)) {}

  template <class... Handles>
  nb::object operator()(const Handles&... handles) const {
    PyObject* const arguments[] = {handles.ptr()..., nullptr};
    return steal_result(
        PyObject_Vectorcall(function_.ptr(), arguments, sizeof...(handles), nullptr));
  }

  // For a property.
  nb::object get(nb::handle self) const {
    return steal_result(
        Py_TYPE(function_.ptr())->tp_descr_get(function_.ptr(), self.ptr(), nullptr));
  }

 private:
  static nb::object steal_result(PyObject* result) {
    if (result == nullptr) throw nb::python_error();
    return nb::steal(result);
  }

  nb::object function_;
};

// Looked up once, and kept for as long as the process lasts.
struct Torch {
  nb::object module = nb::module_::import_("torch");
  nb::object helpers = nb::module_::import_("sheaf._pytorch");
  nb::object forward_ad = nb::module_::import_("torch.autograd.forward_ad");
  nb::object forward_ad_globals = forward_ad.attr("__dict__");
  nb::object current_level = nb::steal(PyUnicode_InternFromString("_current_level"));
  nb::object native = module.attr("_C");
  nb::object tensor_type = module.attr("Tensor");
  nb::object storage_type = module.attr("UntypedStorage");
  nb::object int8 = module.attr("int8");
  nb::object uint8 = module.attr("uint8");

  Function increment_versions{helpers, "increment_versions"};
  Function is_grad_enabled{module, "is_grad_enabled"};
  Function is_tracing{native, "_is_tracing"};
  Function count_dispatch_modes{native, "_len_torch_dispatch_stack"};
  Function has_function_mode{native, "_is_torch_function_mode_enabled"};
  Function dtype{tensor_type, "dtype"};
  Function is_conj{tensor_type, "is_conj"};
  Function is_neg{tensor_type, "is_neg"};
  Function new_empty{tensor_type, "new_empty"};
  Function requires_grad{tensor_type, "requires_grad"};
  Function untyped_storage{tensor_type, "untyped_storage"};
  Function data_ptr{storage_type, "data_ptr"};
  Function nbytes{storage_type, "nbytes"};
};

// Not a static with an initialiser, whose lock could deadlock with the GIL during the imports.
const Torch& get_torch() {
  static const Torch* torch = nullptr;
  if (torch == nullptr) torch = new Torch;
  return *torch;
}

bool is_true(const nb::object& value) { return value.ptr() == Py_True; }

bool has_mode(const Torch& torch) {
  return is_true(torch.has_function_mode()) || nb::cast<int>(torch.count_dispatch_modes()) != 0;
}

// From the first element to the end of the last, or 0 if that overflows. No stride is negative.
size_t span_bytes(const nb::dlpack::dltensor& tensor) {
  size_t elements = 1;
  bool overflows = false;
  for (int32_t axis = 0; axis < tensor.ndim; ++axis) {
    size_t reach = 0;
    overflows |= __builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis], &reach);
    overflows |= __builtin_add_overflow(elements, reach, &elements);
  }
  size_t bytes = 0;
  overflows |= __builtin_mul_overflow(elements, tensor.dtype.bits * tensor.dtype.lanes / 8, &bytes);
  return overflows ? 0 : bytes;
}

// A tensor with no memory still has an address: its offset, added to NULL.
bool is_within_storage(nb::handle tensor, const nb::dlpack::dltensor& described) {
  const Torch& torch = get_torch();
  const nb::object storage = torch.untyped_storage(tensor);
  for (int32_t axis = 0; axis < described.ndim; ++axis) {
    if (described.shape[axis] == 0) return true;
  }
  const auto base = nb::cast<uintptr_t>(torch.data_ptr(storage));
  const auto size = nb::cast<size_t>(torch.nbytes(storage));
  const size_t offset = reinterpret_cast<uintptr_t>(described.data) + described.byte_offset - base;
  const size_t span = span_bytes(described);
  return base != 0 && span != 0 && offset <= size && span <= size - offset;
}

}  // namespace

void check_not_tracing(const Label& label) {
  const Torch& torch = get_torch();
  if (!is_true(torch.is_tracing()) && !has_mode(torch)) return;
  const nb::object reason = torch.helpers.attr("explain_tracing")();
  if (!reason.is_none()) refuse_array(label, nb::str(reason).c_str());
}

void check_no_autograd(nb::handle tensor, const Label& label) {
  const Torch& torch = get_torch();
  if (is_true(torch.requires_grad.get(tensor)) && is_true(torch.is_grad_enabled()))
    refuse_array(label, "it requires grad, and Sheaf has no autograd; detach it");
  if (nb::cast<int>(torch.forward_ad_globals[torch.current_level]) >= 0 &&
      !torch.forward_ad.attr("unpack_dual")(tensor).attr("tangent").is_none())
    refuse_array(label, "it has a forward-mode tangent, and Sheaf has no autograd; detach it");
}

void check_storage(nb::handle tensor, const nb::dlpack::dltensor& described, const Label& label) {
  bool is_within = false;
  try {
    is_within = is_within_storage(tensor, described);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  }
  if (!is_within) refuse_tensor(tensor, label);
  const Torch& torch = get_torch();
  const bool is_complex = described.dtype.code == static_cast<uint8_t>(Code::Complex);
  if (is_true(torch.is_neg(tensor)) || (is_complex && is_true(torch.is_conj(tensor))))
    refuse_array(label, "it is a lazy negation or conjugate; call resolve_neg() or resolve_conj()");
}

void refuse_tensor(nb::handle tensor, const Label& label) {
  refuse_array(label, nb::str(get_torch().helpers.attr("explain_no_memory")(tensor)).c_str());
}

bool has_sub_byte_integers(nb::handle tensor, nb::dlpack::dtype described) {
  if (described != nb::dtype<int8_t>() && described != nb::dtype<uint8_t>()) return false;
  const Torch& torch = get_torch();
  const nb::object dtype = torch.dtype.get(tensor);
  return !dtype.is(torch.uint8) && !dtype.is(torch.int8);
}

void mark_written(nb::handle tensor) { get_torch().increment_versions(nb::make_tuple(tensor)); }

bool makes_plain_tensors(nb::handle like) {
  const Torch& torch = get_torch();
  return like.type().is(torch.tensor_type) && !has_mode(torch);
}

nb::object make_tensor(nb::handle like, nb::handle shape, const char* element) {
  const Torch& torch = get_torch();
  // PyTorch parses an integer faster than a tuple.
  const nb::handle size =
      PyTuple_GET_SIZE(shape.ptr()) == 1 ? nb::handle(PyTuple_GET_ITEM(shape.ptr(), 0)) : shape;
  if (element == nullptr) return torch.new_empty(like, size);
  return like.attr("new_empty")(size, "dtype"_a = nb::getattr(torch.module, element));
}

}  // namespace sheaf::python
