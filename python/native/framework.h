// The classes of sheaf._frameworks, as the native module sees them.
#pragma once

#include <nanobind/ndarray.h>

#include "errors.h"

namespace sheaf::python {

struct Framework {
  // The class's methods. One that it lacks is a null handle.
  nb::handle unwrap;
  nb::handle export_array;
  nb::handle export_bytes;
  nb::handle empty;
  nb::handle stream;
  bool is_torch;
  // From DLPack's table of C functions, if the framework has one. It is several times faster.
  int (*describe)(void* array, nb::dlpack::dltensor* tensor);
};

const Framework& framework_of(nb::handle array);

// A new array of the framework and device of `like`. With `is_same_element`, `like` has that dtype.
nb::object make_empty(nb::handle like, nb::handle shape, const char* element,
                      bool is_same_element = false);

}  // namespace sheaf::python
