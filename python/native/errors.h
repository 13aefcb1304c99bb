// Sheaf's exceptions, and the words that their messages name an argument by.
#pragma once

#include <nanobind/nanobind.h>
#include <sheaf/sheaf.h>

#include <string>
#include <string_view>

namespace sheaf::python {

namespace nb = nanobind;

// What the caller calls an argument, such as arrays[2].scales.
struct Label {
  std::string text() const;
  Label item(size_t i) const { return {argument, static_cast<ptrdiff_t>(i), field}; }
  Label member(const char* name) const { return {argument, index, name}; }

  const char* argument;
  ptrdiff_t index = -1;
  const char* field = nullptr;
};

// A value for a message. An array gives only its type, since printing one may read its memory.
std::string brief_repr(nb::handle value);

// Raises the exception of sheaf._errors that stands for the status. These need the GIL.
[[noreturn]] void raise(sheaf_status_t status, const std::string& message);
[[noreturn]] inline void refuse(const std::string& message) {
  raise(SHEAF_ERR_INVALID_ARG, message);
}
[[noreturn]] inline void refuse_type(const std::string& message) {
  raise(SHEAF_ERR_UNSUPPORTED, message);
}

[[noreturn]] inline void refuse_array(const Label& label, const std::string& reason) {
  refuse(label.text() + " cannot be used: " + reason);
}
// Call it while handling a framework's error. One such as KeyboardInterrupt goes on as it is.
[[noreturn]] void refuse_array(const Label& label, const nb::python_error& error);

inline void must(sheaf_status_t status) {
  if (status != SHEAF_OK) raise(status, sheaf_last_error());
}

}  // namespace sheaf::python
