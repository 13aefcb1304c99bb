#include "errors.h"

namespace sheaf::python {
namespace {

const char* class_for(sheaf_status_t status) {
  switch (status) {
    case SHEAF_ERR_INVALID_ARG:
      return "InvalidArgumentError";
    case SHEAF_ERR_UNSUPPORTED:
      return "UnsupportedError";
    case SHEAF_ERR_NO_MEMORY:
      return "OutOfMemoryError";
    case SHEAF_ERR_NO_DEVICE:
    case SHEAF_ERR_DEVICE:
      return "DeviceError";
    case SHEAF_ERR_UNRECOVERABLE:
    case SHEAF_ERR_CORRUPT:
      return "UnrecoverableError";
    case SHEAF_ERR_PEER:
    case SHEAF_ERR_TIMEOUT:
      return "PeerError";
    default:
      return "Error";
  }
}

}  // namespace

std::string Label::text() const {
  return argument + (index >= 0 ? "[" + std::to_string(index) + "]" : "") +
         (field != nullptr ? std::string(".") + field : "");
}

std::string brief_repr(nb::handle value) {
  return nb::str(nb::module_::import_("sheaf._names").attr("brief_repr")(value)).c_str();
}

void refuse_array(const Label& label, const nb::python_error& error) {
  if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
  const std::string reason = nb::str(error.value()).c_str();
  refuse_array(label, reason.substr(0, reason.find('\n')));
}

void raise(sheaf_status_t status, const std::string& message) {
  const nb::object type = nb::module_::import_("sheaf._errors").attr(class_for(status));
  PyErr_Format(type.ptr(), "%s", message.c_str());
  throw nb::python_error();
}

}  // namespace sheaf::python
