#include "bindings.h"
#include "site.h"

namespace sheaf::python {
namespace {

using namespace nb::literals;

void check_alike(const Array& array, const Array& first, const Site& site) {
  if (array.dtype() != first.dtype()) {
    refuse_type(array.label().text() + " has dtype " + array.element_name() + ", but " +
                first.label().text() + " has " + first.element_name() +
                "; sheaf.sum can mix formats");
  }
  check_same_shape(array.label(), array.shape(), first.label(), first.shape());
  site.admit(array);
}

nb::object reduce(nb::handle arrays, nb::handle given_op, nb::handle given_alpha, nb::handle out) {
  const sheaf_op_t op = parse_op(given_op);
  const double alpha = parse_real(given_alpha, {"alpha"});
  const std::vector<Array> sources = import_all(arrays, {"arrays"}, Access::kRead);
  const Array& first = sources[0];
  const sheaf_dtype_t dtype = first.dtype();
  const Site site(first);
  for (size_t j = 1; j < sources.size(); ++j) check_alike(sources[j], first, site);
  const Array result = out.is_none() ? first.make_result(first.shape().tuple(), nullptr)
                                     : Array(out, {"out"}, Access::kWrite);
  check_alike(result, first, site);

  const size_t count = first.shape().count();
  const bool needs_list = sources.size() > 1 || first.stride() < 0;
  const std::vector<void*> list = needs_list ? pointers_of(sources) : std::vector<void*>();
  site.run([&](sheaf_executor_t* ex) {
    if (!list.empty())
      return sheaf_reduce(ex, result.data(), list.data(), list.size(), count, dtype, op, alpha);
    return sheaf_reduce_strided(ex, result.data(), first.data(), first.data(1), first.buffers() - 1,
                                first.stride(), count, dtype, op, alpha);
  });
  return nb::borrow(result.object());
}

}  // namespace

void bind_reduce(nb::module_& module) {
  define(module, "reduce", reduce, "arrays"_a.none(), "op"_a.none() = "sum", nb::kw_only(),
         "alpha"_a.none() = 1.0, "out"_a = nb::none(),
         R"(Fold arrays of one dtype and shape into one, element by element, from left to right.

`arrays` is a list, or one array whose first axis is folded. `op` is "sum", "prod", "min", "max" or
"avg", or for integers also "land", "lor", "lxor", "band", "bor" or "bxor". The result is multiplied
by `alpha`. `out` may be one of the arrays.)");
  define(
      module, "op_name", [](nb::handle op) { return sheaf_op_name(parse_op(op)); }, "op"_a.none(),
      "Sheaf's name for an operator.");
}

}  // namespace sheaf::python
