#include "framework.h"

#include <unordered_map>

#include "tensor.h"

namespace sheaf::python {
namespace {

// DLPack's DLPackExchangeAPI, of major version 1.
struct ExchangeTable {
  uint32_t major_version;
  uint32_t minor_version;
  const void* earlier_table;
  const void* other_functions[3];
  decltype(Framework::describe) describe;
};

decltype(Framework::describe) describe_in(nb::handle capsule) {
  if (capsule.is_none()) return nullptr;
  const auto* table = static_cast<const ExchangeTable*>(
      nb::borrow<nb::capsule>(capsule).data("dlpack_exchange_api"));
  return table->major_version == 1 ? table->describe : nullptr;
}

}  // namespace

// The GIL guards the table. It and its references last as long as the process.
const Framework& framework_of(nb::handle array) {
  static auto& known = *new std::unordered_map<PyObject*, Framework>;
  const nb::handle type = array.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  const nb::object made = nb::module_::import_("sheaf._frameworks").attr("framework_of")(type);
  const auto method = [&](const char* name) {
    return nb::getattr(made, name, nb::handle()).release();
  };
  const Framework framework{method("unwrap"),
                            method("export"),
                            method("export_bytes"),
                            method("empty"),
                            method("stream"),
                            nb::cast<bool>(made.attr("is_torch")),
                            describe_in(nb::getattr(made, "exchange_table"))};
  return known.emplace(type.inc_ref().ptr(), framework).first->second;
}

nb::object make_empty(nb::handle like, nb::handle shape, const char* element,
                      bool is_same_element) {
  const Framework& framework = framework_of(like);
  if (framework.is_torch) return make_tensor(like, shape, is_same_element ? nullptr : element);
  return framework.empty(like, shape, element);
}

}  // namespace sheaf::python
