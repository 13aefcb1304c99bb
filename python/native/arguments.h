// The arguments that are not arrays. Each is parsed here, so that a wrong one gets a Sheaf error
// that names it, and not nanobind's list of signatures.
#pragma once

#include <vector>

#include "errors.h"

namespace sheaf::python {

// An array or a scalar of any framework, as Python's lists and numbers. Anything else is unchanged.
nb::object to_python(nb::handle given, const Label& label);

// A sequence or an array. `kind` says what it must hold, such as "numbers".
nb::tuple parse_sequence(nb::handle given, const Label& label, const char* kind);

double parse_real(nb::handle given, const Label& label);
int64_t parse_integer(nb::handle given, const Label& label, int64_t min, int64_t max);
bool parse_bool(nb::handle given, const Label& label);

// The view lasts as long as the string.
std::string_view parse_string(nb::handle given, const Label& label);

// The value that `name_of` gives that name. The values count up from 0, until it gives nullptr.
template <class Enum>
Enum parse_name(nb::handle given, const Label& label, const char* (*name_of)(Enum)) {
  const std::string_view name = parse_string(given, label);
  const auto at = [name_of](int value) { return name_of(static_cast<Enum>(value)); };
  for (int value = 0; at(value) != nullptr; ++value) {
    if (name == at(value)) return static_cast<Enum>(value);
  }
  std::string names;
  for (int value = 0; at(value) != nullptr; ++value)
    names.append(value == 0 ? "" : ", ") += at(value);
  refuse(label.text() + " is " + brief_repr(given) + "; it must be one of " + names);
}

// A name, or a ReduceOp of torch.distributed.
sheaf_op_t parse_op(nb::handle given);

// A name, or any framework's dtype for a plain format.
sheaf_format_t parse_format(nb::handle given);

}  // namespace sheaf::python
