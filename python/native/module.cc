#include "array.h"
#include "bindings.h"

namespace sheaf::python {
namespace {

using namespace nb::literals;

// For the package's Python code.
void bind_helpers(nb::module_& module) {
  define(
      module, "empty_bytes",
      [](nb::handle like, const nb::tuple& shape) { return make_empty(like, shape, "uint8"); },
      "like"_a.none(), "shape"_a, "A new uint8 array, of the framework and device of `like`.");
  define(
      module, "checked_tensor",
      [](nb::handle tensor, const char* name) { return checked_tensor(tensor, {name}); },
      "tensor"_a, "name"_a, "The tensor that has this one's memory, if Sheaf can use it.");
}

}  // namespace

void refuse_call(const std::string& usage, const nb::args& args, const nb::kwargs& kwargs) {
  const std::string keywords =
      !kwargs.empty() ? " and the keywords " + brief_repr(kwargs.keys()) : "";
  refuse_type(usage + " cannot be called with " + std::to_string(args.size()) +
              (args.size() == 1 ? " positional argument" : " positional arguments") + keywords);
}

}  // namespace sheaf::python

NB_MODULE(_core, module) {
  using namespace sheaf::python;
  module.attr("library_version") = sheaf_version_string();
  register_shutdown();
  bind_helpers(module);
  bind_reduce(module);
  bind_sum(module);
  bind_coding(module);
  bind_total(module);
  bind_group(module);
}
