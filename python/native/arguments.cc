#include "arguments.h"

#include "array.h"
#include "formats.h"

namespace sheaf::python {
namespace {

// Calls a function of sheaf._names.
nb::object name_of(const char* function, nb::handle given) {
  return nb::module_::import_("sheaf._names").attr(function)(given);
}

// Clears Python's error, unless it is one such as KeyboardInterrupt.
void clear_conversion_error() {
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
}

}  // namespace

nb::object to_python(nb::handle given, const Label& label) {
  if (PyFloat_Check(given.ptr()) || PyLong_Check(given.ptr()) || is_list(given))
    return nb::borrow(given);
  nb::object values = nb::borrow(given);
  if (framework_of(given).is_torch) values = checked_tensor(given, label);
  try {
    return nb::hasattr(values, "tolist") ? values.attr("tolist")() : values;
  } catch (const nb::python_error& error) {
    refuse_array(label, error);
  }
}

nb::tuple parse_sequence(nb::handle given, const Label& label, const char* kind) {
  const nb::object items = to_python(given, label);
  if (nb::isinstance<nb::sequence>(items) && !nb::isinstance<nb::str>(items))
    return nb::tuple(items);
  refuse_type(label.text() + " must be a sequence of " + kind + ", and is " + brief_repr(given));
}

double parse_real(nb::handle given, const Label& label) {
  const double value = PyFloat_AsDouble(to_python(given, label).ptr());
  if (value != -1 || PyErr_Occurred() == nullptr) return value;
  clear_conversion_error();
  refuse_type(label.text() + " is " + brief_repr(given) + "; it must be a real number");
}

int64_t parse_integer(nb::handle given, const Label& label, int64_t min, int64_t max) {
  const int64_t value = PyLong_AsLongLong(to_python(given, label).ptr());
  if (PyErr_Occurred() != nullptr) {
    clear_conversion_error();
  } else if (value >= min && value <= max) {
    return value;
  }
  refuse(label.text() + " is " + brief_repr(given) + "; it must be an integer from " +
         std::to_string(min) + " to " + std::to_string(max));
}

bool parse_bool(nb::handle given, const Label& label) {
  const nb::object value = to_python(given, label);
  if (PyLong_Check(value.ptr())) return PyObject_IsTrue(value.ptr()) == 1;
  refuse_type(label.text() + " is " + brief_repr(given) + "; it must be True or False");
}

std::string_view parse_string(nb::handle given, const Label& label) {
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(given.ptr(), &size))
    return {text, static_cast<size_t>(size)};
  clear_conversion_error();
  refuse_type(label.text() + " is " + brief_repr(given) + "; it must be a name, as a string");
}

sheaf_op_t parse_op(nb::handle given) {
  if (nb::isinstance<nb::str>(given)) return parse_name(given, {"op"}, sheaf_op_name);
  return parse_name(name_of("op_name", given), {"op"}, sheaf_op_name);
}

sheaf_format_t parse_format(nb::handle given) {
  if (nb::isinstance<nb::str>(given)) return parse_name(given, {"format"}, sheaf_format_name);
  const nb::object dtype = name_of("dtype_name", given);
  if (!dtype.is_none()) {
    if (const auto format = plain_format_of(parse_string(dtype, {"format"}))) return *format;
  }
  refuse_type("format is " + brief_repr(given) +
              "; it must be a name, such as 'mxint8', or one of the dtypes float32, bfloat16, "
              "float16, float8_e4m3fn and float8_e5m2");
}

}  // namespace sheaf::python
