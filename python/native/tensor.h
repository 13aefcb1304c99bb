// What DLPack does not tell of a PyTorch tensor. These run for every tensor, and in Python they
// would be slower, and torch.compile would compile them. The explanations are in sheaf._pytorch.
#pragma once

#include <nanobind/ndarray.h>

#include "errors.h"

namespace sheaf::python {

// Raises an error if PyTorch is recording its operations, since it cannot see Sheaf's.
void check_not_tracing(const Label& label);

// Raises an error if autograd, in either direction, would need a derivative.
void check_no_autograd(nb::handle tensor, const Label& label);

// Raises an error unless the tensor's values are in its storage, where `described` has them.
void check_storage(nb::handle tensor, const nb::dlpack::dltensor& described, const Label& label);

// Says why the tensor has no memory that Sheaf can use.
[[noreturn]] void refuse_tensor(nb::handle tensor, const Label& label);

// Whether it is of a type such as int4, which PyTorch describes as a whole byte.
bool has_sub_byte_integers(nb::handle tensor, nb::dlpack::dtype described);

// Lets autograd see that a tensor that it saved has changed.
void mark_written(nb::handle tensor);

// Whether make_tensor is PyTorch's own work. A subclass or a mode could return anything.
bool makes_plain_tensors(nb::handle like);

// With no element, it has that of `like`.
nb::object make_tensor(nb::handle like, nb::handle shape, const char* element);

}  // namespace sheaf::python
