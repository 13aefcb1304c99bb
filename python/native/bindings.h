// The parts of the module sheaf._core. Their types are in _core.pyi.
#pragma once

#include "arguments.h"
#include "shutdown.h"

namespace sheaf::python {

void bind_reduce(nb::module_& module);
void bind_sum(nb::module_& module);
void bind_coding(nb::module_& module);
void bind_total(nb::module_& module);
void bind_group(nb::module_& module);

// Spells the parts of a definition that belong in its list of parameters.
inline std::string parameter_text(const nb::arg& parameter) {
  return std::string(", ") + parameter.name_;
}
inline std::string parameter_text(const nb::arg_v& parameter) {
  return std::string(", ") + parameter.name_ + "=...";
}
inline std::string parameter_text(nb::kw_only /*marker*/) { return ", *"; }
inline std::string parameter_text(const char* /*docstring*/) { return ""; }

[[noreturn]] void refuse_call(const std::string& usage, const nb::args& args,
                              const nb::kwargs& kwargs);

inline void add_refusal(nb::module_& module, const char* name, const std::string& usage) {
  module.def(name, [usage](const nb::args& args, const nb::kwargs& kwargs) {
    refuse_call(usage, args, kwargs);
  });
}

template <class Type>
void add_refusal(nb::class_<Type>& type, const char* name, const std::string& usage) {
  type.def(name, [usage](nb::handle /*self*/, const nb::args& args, const nb::kwargs& kwargs) {
    refuse_call(usage, args, kwargs);
  });
}

// Defines a function or a method. A last overload catches missing, extra and misspelt arguments,
// for which nanobind would print its signatures.
template <class Scope, class Function, class... Extra>
void define(Scope& scope, const char* name, Function function, const Extra&... extra) {
  scope.def(name, std::move(function), extra..., nb::call_guard<CallScope>());
  const std::string parameters = (parameter_text(extra) + ...);
  add_refusal(scope, name, name + ("(" + parameters.substr(2) + ")"));
}

}  // namespace sheaf::python
