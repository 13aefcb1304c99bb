#include <nanobind/stl/pair.h>

#include <optional>

#include "bindings.h"
#include "formats.h"
#include "partial_sums.h"
#include "site.h"

namespace sheaf::python {
namespace {

using namespace nb::literals;

const char* order_name(sheaf_order_t order) {
  return order == SHEAF_ORDER_LEFT_TO_RIGHT ? "left_to_right"
         : order == SHEAF_ORDER_TREE        ? "tree"
                                            : nullptr;
}

const char* scale_rule_name(sheaf_scale_rule_t rule) {
  return rule == SHEAF_SCALE_ROUND_UP ? "round_up" : rule == SHEAF_SCALE_FLOOR ? "floor" : nullptr;
}

// Not a static with an initialiser, whose lock could deadlock with the GIL during the import.
nb::handle quantized_class() {
  static nb::handle type;
  if (!type) type = nb::getattr(nb::module_::import_("sheaf._quantized"), "Quantized").release();
  return type;
}

bool is_quantized(nb::handle object) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(quantized_class().ptr()));
}

std::vector<int64_t> parse_shape(nb::handle given, const Label& label) {
  std::vector<int64_t> extents;
  for (const nb::handle extent : parse_sequence(given, label, "integers"))
    extents.push_back(parse_integer(extent, label, 0, INT64_MAX));
  return extents;
}

Shape shape_of(const std::vector<int64_t>& extents) { return {extents.data(), extents.size()}; }

// An array or a Quantized.
class Operand {
 public:
  explicit Operand(Array plain) : data_(std::move(plain)), format_(data_.format()) {}

  Operand(nb::handle quantized, Label label, Access access, Form form)
      : data_(nb::getattr(quantized, "data"), label.member("data"), access, form),
        scales_(std::in_place, nb::getattr(quantized, "scales"), label.member("scales"), access,
                form),
        format_(parse_format(nb::getattr(quantized, "format"))),
        extents_(parse_shape(nb::getattr(quantized, "shape"), label.member("shape"))) {
    check_element(data_, element_of(format_));
    check_element(*scales_, "float8_e8m0fnu");
    check_part_shapes(label, format_, shape(), data_.whole_shape(), scales_->whole_shape());
    if (form != Form::kStack) return;
    if (extents_.empty() || data_.buffers() != static_cast<size_t>(extents_[0]) ||
        scales_->buffers() != data_.buffers()) {
      refuse(label.text() +
             " is not a stack: its data and scales need a row for each index of "
             "its first axis. Give a list instead");
    }
    extents_.erase(extents_.begin());
  }

  const Array& data() const { return data_; }
  Label label() const { return data_.label().member(nullptr); }
  sheaf_format_t format() const { return format_; }
  Shape shape() const { return scales_ ? shape_of(extents_) : data_.shape(); }
  bool is_reversed() const { return data_.stride() < 0 || (scales_ && scales_->stride() < 0); }

  // Raises an error unless this fits the first source. `Struct` is an input or an output.
  template <class Struct>
  Struct describe(const Operand& first, const Site& site) const {
    check_same_shape(label(), shape(), first.label(), first.shape());
    site.admit(data_);
    if (scales_) site.admit(*scales_);
    return {format_,
            static_cast<uint32_t>(std::min<size_t>(data_.buffers(), UINT32_MAX)),
            data_.data(),
            scales_ ? scales_->data() : nullptr,
            static_cast<size_t>(data_.stride()),
            static_cast<size_t>(scales_ ? scales_->stride() : 0)};
  }

 private:
  void check_element(const Array& part, const char* element) const {
    if (part.has_element("uint8") || part.has_element(element)) return;
    refuse_type(part.label().text() + " has dtype " + part.element_name() + "; for " +
                sheaf_format_name(format_) + " it must be uint8 or " + element);
  }

  Array data_;
  std::optional<Array> scales_;
  sheaf_format_t format_;
  std::vector<int64_t> extents_;  // if there are scales
};

Operand import_operand(nb::handle object, Label label, Access access, Form form) {
  if (is_quantized(object)) return {object, label, access, form};
  return Operand(Array(object, label, access, form));
}

// Those of a list, or else one of that form.
std::vector<Operand> import_operands(nb::handle given, Label label, Access access, Form form) {
  std::vector<Operand> all;
  if (!is_list(given)) {
    all.push_back(import_operand(given, label, access, form));
    return all;
  }
  const nb::tuple items(given);
  if (items.empty()) refuse(label.text() + " is empty");
  all.reserve(items.size());
  for (size_t i = 0; i < items.size(); ++i)
    all.push_back(import_operand(items[i], label.item(i), access, Form::kSingle));
  return all;
}

// Returns the new array or Quantized.
nb::object add_result(const Operand& first, sheaf_format_t format, std::vector<Operand>* all) {
  if (!has_blocks(format)) {
    all->emplace_back(first.data().make_result(first.shape().tuple(), element_of(format)));
    return nb::borrow(all->back().data().object());
  }
  nb::object made = quantized_class().attr("empty")(
      sheaf_format_name(format), first.shape().tuple(), "like"_a = first.data().owner());
  all->emplace_back(made, Label{"the result"}, Access::kFill, Form::kSingle);
  return made;
}

template <class Struct>
std::vector<Struct> describe_all(const std::vector<Operand>& operands, const Operand& first,
                                 const Site& site) {
  std::vector<Struct> all;
  all.reserve(operands.size());
  for (const Operand& operand : operands) all.push_back(operand.describe<Struct>(first, site));
  return all;
}

std::vector<float> parse_weights(nb::handle given) {
  const Label label{"weights"};
  std::vector<float> weights;
  if (given.is_none()) return weights;
  const nb::tuple items = parse_sequence(given, label, "numbers");
  weights.reserve(items.size());
  for (size_t i = 0; i < items.size(); ++i)
    weights.push_back(static_cast<float>(parse_real(items[i], label.item(i))));
  return weights;
}

std::optional<Array> import_flag(nb::handle given, const Site& site) {
  if (given.is_none()) return std::nullopt;
  Array flag(given, {"non_finite"}, Access::kWrite);
  if (!flag.has_element("int32"))
    refuse_type("non_finite has dtype " + flag.element_name() + "; it must be int32");
  if (flag.shape().count() != 1)
    refuse("non_finite has shape " + flag.shape().text() + "; it must have one element");
  site.admit(flag);
  return flag;
}

// Adds the terms in scratch memory, and lets one last call divide, add the addend and encode. Only
// that call writes the caller's memory, so any source may be a destination. A partial sum that is
// not finite makes the total so too, so only that call needs the flag.
void sum_in_passes(const Site& site, const Array& like, const Terms& terms,
                   const std::vector<sheaf_output_t>& outputs, sheaf_sum_options_t options) {
  options.weights = nullptr;
  const auto post = [&](sheaf_executor_t* ex, void* scratch) {
    const sheaf_status_t status = add_terms(ex, terms, static_cast<float*>(scratch));
    if (status != SHEAF_OK) return status;
    const sheaf_input_t total{SHEAF_FORMAT_FLOAT32, 1, scratch, nullptr, 0, 0};
    return sheaf_sum(ex, outputs.data(), outputs.size(), &total, 1, terms.count, &options);
  };
  const size_t floats = scratch_floats(terms);
  if (site.is_asynchronous()) {  // the framework's allocator frees in stream order, with no wait
    const Array scratch = like.make_result(nb::make_tuple(floats), "float32");
    site.run([&](sheaf_executor_t* ex) { return post(ex, scratch.data()); });
    return;
  }
  site.run([&](sheaf_executor_t* ex) {
    return with_scratch(ex, floats * sizeof(float),
                        [&](void* scratch) { return post(ex, scratch); });
  });
}

nb::object sum(nb::handle arrays, nb::handle weights, nb::handle divisor, nb::handle addend,
               nb::handle order, nb::handle given_format, nb::handle scale_rule, nb::handle out,
               nb::handle non_finite) {
  const std::vector<float> factors = parse_weights(weights);
  sheaf_sum_options_t options{};
  options.size = sizeof options;
  options.weights = weights.is_none() ? nullptr : factors.data();
  options.divisor = divisor.is_none() ? 0 : parse_integer(divisor, {"divisor"}, 1, UINT32_MAX);
  options.order = parse_name(order, {"order"}, order_name);
  options.scale_rule = parse_name(scale_rule, {"scale_rule"}, scale_rule_name);
  const sheaf_format_t format =
      given_format.is_none() ? SHEAF_FORMAT_FLOAT32 : parse_format(given_format);

  const auto sources = import_operands(arrays, {"arrays"}, Access::kRead, Form::kStack);
  const Operand& first = sources[0];
  const Site site(first.data());
  Terms terms{describe_all<sheaf_input_t>(sources, first, site),
              sources.size() * first.data().buffers(), options.weights, options.order,
              first.shape().count()};
  if (!weights.is_none() && factors.size() != terms.size) {
    refuse("weights has " + std::to_string(factors.size()) + " values, but there are " +
           std::to_string(terms.size) + " arrays");
  }
  std::optional<Operand> added;
  if (!addend.is_none()) added = import_operand(addend, {"addend"}, Access::kRead, Form::kSingle);
  const sheaf_input_t last = added ? added->describe<sheaf_input_t>(first, site) : sheaf_input_t{};
  options.addend = &last;
  const std::optional<Array> flag = import_flag(non_finite, site);
  options.non_finite = flag ? reinterpret_cast<int32_t*>(flag->data()) : nullptr;

  std::vector<Operand> destinations;
  if (!out.is_none()) destinations = import_operands(out, {"out"}, Access::kWrite, Form::kSingle);
  nb::object result = out.is_none() ? add_result(first, format, &destinations) : nb::borrow(out);
  for (const Operand& destination : destinations) {
    if (given_format.is_none() || destination.format() == format) continue;
    refuse_type(destination.label().text() + " is " + sheaf_format_name(destination.format()) +
                ", but format is " + sheaf_format_name(format));
  }
  const auto outputs = describe_all<sheaf_output_t>(destinations, first, site);
  if (terms.size + last.n + outputs.size() > SHEAF_MAX_SUM_BUFFERS) {
    sum_in_passes(site, first.data(), terms, outputs, options);
    return result;
  }
  if (first.is_reversed()) terms.inputs = terms.slice(0, terms.size);
  site.run([&](sheaf_executor_t* ex) {
    return sheaf_sum(ex, outputs.data(), outputs.size(), terms.inputs.data(), terms.inputs.size(),
                     terms.count, &options);
  });
  return result;
}

std::pair<size_t, size_t> format_bytes(nb::handle format, nb::handle count) {
  return bytes_of(parse_format(format), parse_integer(count, {"count"}, 0, INT64_MAX));
}

void check_parts(nb::handle format, nb::handle shape, nb::handle data, nb::handle scales) {
  const Label label{"Quantized"};
  check_part_shapes(label, parse_format(format), shape_of(parse_shape(shape, label)),
                    shape_of(parse_shape(data, label)), shape_of(parse_shape(scales, label)));
}

}  // namespace

void bind_sum(nb::module_& module) {
  define(module, "sum", sum, "arrays"_a.none(), nb::kw_only(), "weights"_a = nb::none(),
         "divisor"_a = nb::none(), "addend"_a = nb::none(), "order"_a.none() = "left_to_right",
         "format"_a = nb::none(), "scale_rule"_a.none() = "round_up", "out"_a = nb::none(),
         "non_finite"_a = nb::none(),
         R"(Compute (weights[0] * arrays[0] + ...) / divisor + addend in float32, in one pass.

`arrays` is a list of float arrays and Quantized in any mix, or one whose first axis is summed.
`order` is "left_to_right" or "tree". The result is new, in `format` or else float32, unless `out`
gives one destination or a list of them. A destination may be one of the arrays, or the addend. Block
formats get their scales by `scale_rule`, "round_up" or "floor". `non_finite` is an int32 array of
one element, which is set to 1 on a NaN or an overflow, and never cleared.)");
  define(
      module, "block_elements",
      [](nb::handle format) { return block_elements(parse_format(format)); }, "format"_a.none(),
      "How many elements share a scale, or 0 in a plain format.");
  define(module, "format_bytes", format_bytes, "format"_a.none(), "count"_a.none(),
         "The bytes of data and of scales that `count` elements take.");
  define(
      module, "format_name",
      [](nb::handle format) { return sheaf_format_name(parse_format(format)); }, "format"_a.none(),
      "Sheaf's name for a format.");
  define(module, "check_parts", check_parts, "format"_a, "shape"_a, "data"_a, "scales"_a,
         "Raise an error unless parts of the shapes `data` and `scales` fit a Quantized.");
}

}  // namespace sheaf::python
