#include "array.h"

#include <algorithm>
#include <iterator>

#include "tensor.h"

namespace sheaf::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr int kNone = -1;
// DLPack's code for elements that are not numbers. They can still be shards.
constexpr uint8_t kOpaque = 3;

struct Element {
  const char* name;
  Code code;
  uint8_t bits;
  int dtype;
  int format = kNone;
  uint16_t lanes = 1;
};

// The commonest come first.
constexpr Element kElements[] = {
    {"float32", Code::Float, 32, SHEAF_FLOAT32, SHEAF_FORMAT_FLOAT32},
    {"bfloat16", Code::Bfloat, 16, SHEAF_BFLOAT16, SHEAF_FORMAT_BFLOAT16},
    {"uint8", Code::UInt, 8, SHEAF_UINT8},
    {"float16", Code::Float, 16, SHEAF_FLOAT16, SHEAF_FORMAT_FLOAT16},
    {"float64", Code::Float, 64, SHEAF_FLOAT64},
    {"float8_e4m3fn", Code::Float8_E4M3FN, 8, SHEAF_FLOAT8_E4M3, SHEAF_FORMAT_FLOAT8_E4M3},
    {"float8_e5m2", Code::Float8_E5M2, 8, SHEAF_FLOAT8_E5M2, SHEAF_FORMAT_FLOAT8_E5M2},
    {"int8", Code::Int, 8, SHEAF_INT8},
    {"int16", Code::Int, 16, SHEAF_INT16},
    {"int32", Code::Int, 32, SHEAF_INT32},
    {"int64", Code::Int, 64, SHEAF_INT64},
    {"uint16", Code::UInt, 16, SHEAF_UINT16},
    {"uint32", Code::UInt, 32, SHEAF_UINT32},
    {"uint64", Code::UInt, 64, SHEAF_UINT64},
    {"complex64", Code::Complex, 64, SHEAF_COMPLEX64},
    {"complex128", Code::Complex, 128, SHEAF_COMPLEX128},
    {"bool", Code::Bool, 8, kNone},
    {"float8_e8m0fnu", Code::Float8_E8M0FNU, 8, kNone},
    {"float4_e2m1fn_x2", Code::Float4_E2M1FN, 4, kNone, kNone, 2},
};

nb::dlpack::dtype dlpack_type(const Element& element) {
  return {static_cast<uint8_t>(element.code), element.bits, element.lanes};
}

const Element* find_element(nb::dlpack::dtype type) {
  const auto* found =
      std::find_if(std::begin(kElements), std::end(kElements),
                   [type](const Element& each) { return dlpack_type(each) == type; });
  return found != std::end(kElements) ? found : nullptr;
}

const Element* find_element(std::string_view name) {
  const auto* found = std::find_if(std::begin(kElements), std::end(kElements),
                                   [name](const Element& each) { return name == each.name; });
  return found != std::end(kElements) ? found : nullptr;
}

// Returns what one of a framework's methods does, and names the array in its error.
template <class... Arguments>
nb::object ask(const Label& label, nb::handle method, const Arguments&... arguments) {
  try {
    return method(arguments...);
  } catch (const nb::python_error& error) {
    refuse_array(label, error);
  }
}

}  // namespace

size_t Shape::count() const {
  size_t count = 1;
  for (size_t axis = 0; axis < axes; ++axis) count *= extents[axis];
  return count;
}

bool Shape::operator!=(const Shape& other) const {
  return !std::equal(extents, extents + axes, other.extents, other.extents + other.axes);
}

bool Shape::equals(const nb::tuple& other) const {
  if (other.size() != axes) return false;
  for (size_t axis = 0; axis < axes; ++axis) {
    if (nb::cast<int64_t>(other[axis]) != extents[axis]) return false;
  }
  return true;
}

nb::tuple Shape::tuple() const {
  if (axes == 1) return nb::make_tuple(extents[0]);
  nb::list all;
  for (size_t axis = 0; axis < axes; ++axis) all.append(extents[axis]);
  return nb::tuple(all);
}

std::string Shape::text() const { return nb::repr(tuple()).c_str(); }

Array::Array(nb::handle object, Label label, Access access, Form form)
    : object_(nb::borrow(object)),
      owner_(object_),
      label_(label),
      framework_(&framework_of(object)),
      is_stack_(form == Form::kStack) {
  while (framework_->unwrap) unwrap();
  framework_->is_torch ? import_tensor(access) : import(access);
  if (form != Form::kStrided) check_layout();
}

void Array::unwrap() {
  nb::object inner = ask(label_, framework_->unwrap, owner_);
  check_no_autograd(owner_, label_);
  owner_ = std::move(inner);
  framework_ = &framework_of(owner_);
}

void Array::import_tensor(Access access) {
  if (framework_->describe == nullptr) {
    import(access);
  } else if (framework_->describe(owner_.ptr(), &tensor_) != 0) {
    PyErr_Clear();
    refuse_tensor(owner_, label_);
  }
  if (access == Access::kFill) return;
  check_storage(owner_, tensor_, label_);
  check_no_autograd(owner_, label_);
  if (has_sub_byte_integers(owner_, tensor_.dtype)) tensor_.dtype.code = kOpaque;
  if (access == Access::kWrite) mark_written(owner_);
}

void Array::import(Access access) {
  const nb::object exported =
      ask(label_, framework_->export_array, owner_, access == Access::kWrite);
  // For a type that DLPack cannot carry, the framework gives integers and the type's name.
  if (PyTuple_CheckExact(exported.ptr()) && try_import(nb::object(exported[0]), access)) {
    const Element* known = find_element(nb::str(exported[1]).c_str());
    tensor_.dtype =
        known != nullptr ? dlpack_type(*known) : nb::dlpack::dtype{kOpaque, tensor_.dtype.bits, 1};
    return;
  }
  if (try_import(exported, access)) return;
  const nb::object bytes = ask(label_, framework_->export_bytes, owner_);
  if (bytes.is_none() || !try_import(nb::object(bytes[0]), access)) {
    const std::string dtype = nb::hasattr(object_, "dtype") ? " and dtype " + element_name() : "";
    refuse_type(label_.text() + " is of type " + nb::inst_name(object_).c_str() + dtype +
                "; it must be an array of numbers, with DLPack or the buffer protocol");
  }
  tensor_.dtype.code = kOpaque;
  dtype_of_bytes_ = bytes[1];
}

bool Array::try_import(nb::handle exported, Access access) {
  if (exported.is_none()) return false;
  if (nb::ndarray<> writable; access == Access::kWrite && nb::try_cast(exported, writable, false)) {
    imported_ = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(exported, imported_, false)) {
    return false;
  } else if (access == Access::kWrite) {
    refuse(label_.text() + " is read-only; give a writable array");
  }
  tensor_ = {
      const_cast<void*>(imported_.data()),         {imported_.device_type(), imported_.device_id()},
      static_cast<int32_t>(imported_.ndim()),      imported_.dtype(),
      const_cast<int64_t*>(imported_.shape_ptr()), const_cast<int64_t*>(imported_.stride_ptr())};
  return true;
}

void Array::check_layout() const {
  const Shape whole = whole_shape();
  const Shape given{whole.extents, whole.axes - (dtype_of_bytes_ ? 1 : 0)};
  if (is_stack_ && (given.axes == 0 || given.extents[0] == 0)) {
    refuse(label_.text() + " has shape " + given.text() +
           "; a stack needs a first axis that is not empty");
  }
  if (tensor_.dtype.bits * tensor_.dtype.lanes % 8 != 0)
    refuse_element(", whose elements are not whole bytes; convert it to a wider one");
  if (whole.count() == 0) return;
  bool is_contiguous = true;
  int64_t step = 1;
  for (size_t axis = whole.axes; axis-- > (is_stack_ ? 1 : 0); step *= whole.extents[axis])
    is_contiguous &= whole.extents[axis] == 1 || tensor_.strides[axis] == step;
  if (is_contiguous) return;
  refuse(label_.text() + " is not contiguous: it has shape " + given.text() + " and strides " +
         Shape{tensor_.strides, given.axes}.text() +
         "; give a contiguous copy, in row-major order");
}

void Array::check_alignment() const {
  const bool is_complex = tensor_.dtype.code == static_cast<uint8_t>(Code::Complex);
  const size_t alignment = element_bytes() / (is_complex ? 2 : 1);
  if ((reinterpret_cast<uintptr_t>(data()) & (alignment - 1)) == 0 || bytes() == 0) return;
  refuse(label_.text() + " is not aligned to " + std::to_string(alignment) +
         " bytes, as its dtype needs; give a copy");
}

void Array::refuse_element(const char* reason) const {
  const std::string name = element_name();
  if (nb::getattr(framework_dtype(), "isnative", nb::none()).is(Py_False)) {
    refuse_array(label_, "its dtype, " + name +
                             ", is not in this machine's byte order; convert it with astype");
  }
  if (dtype_of_bytes_ && find_element(name) != nullptr)
    refuse(label_.text() + " has strides that are not aligned to whole elements; give a copy");
  refuse_type(label_.text() + " has dtype " + name + reason);
}

nb::object Array::framework_dtype() const {
  return dtype_of_bytes_ ? dtype_of_bytes_ : nb::getattr(owner_, "dtype", nb::str("unknown"));
}

std::string Array::element_name() const {
  if (const Element* known = find_element(tensor_.dtype)) return known->name;
  const std::string name = nb::str(framework_dtype()).c_str();
  return name.substr(name.rfind('.') + 1);
}

bool Array::has_element(std::string_view name) const {
  const Element* known = find_element(tensor_.dtype);
  return known != nullptr && name == known->name;
}

sheaf_dtype_t Array::dtype() const {
  const Element* known = find_element(tensor_.dtype);
  if (known == nullptr || known->dtype == kNone)
    refuse_element(", which Sheaf cannot reduce; convert it to a standard integer or float");
  check_alignment();
  return static_cast<sheaf_dtype_t>(known->dtype);
}

sheaf_format_t Array::format() const {
  const Element* known = find_element(tensor_.dtype);
  if (known == nullptr || known->format == kNone) {
    refuse_element(
        ", but a fused sum takes float32, bfloat16, float16, float8_e4m3fn, float8_e5m2 or a "
        "Quantized");
  }
  check_alignment();
  return static_cast<sheaf_format_t>(known->format);
}

Shape Array::shape() const { return is_stack_ ? whole_shape().row() : whole_shape(); }

Array Array::make_result(const nb::tuple& shape, const char* element, Form form) const {
  if (element == nullptr) element = find_element(tensor_.dtype)->name;
  Array result(make_empty(owner_, shape, element, has_element(element)), {"the result"},
               Access::kFill, form);
  if (!framework_->is_torch || makes_plain_tensors(owner_)) return result;
  check_storage(result.owner_, result.tensor_, result.label_);
  if (result.has_element(element) && result.whole_shape().equals(shape)) return result;
  refuse_array(result.label_, std::string("Sheaf asked for ") + element + " of shape " +
                                  brief_repr(shape) +
                                  ", and PyTorch made another array; give `out`");
}

nb::object checked_tensor(nb::handle tensor, const Label& label) {
  const Array array(tensor, label, Access::kRead, Form::kStrided);
  check_not_tracing(label);
  return nb::borrow(array.owner());
}

std::vector<Array> import_all(nb::handle arrays, Label label, Access access) {
  std::vector<Array> all;
  if (!is_list(arrays)) {
    all.emplace_back(arrays, label, access, Form::kStack);
    return all;
  }
  const nb::tuple items(arrays);
  if (items.empty()) refuse(label.text() + " is empty");
  all.reserve(items.size());
  for (size_t i = 0; i < items.size(); ++i) all.emplace_back(items[i], label.item(i), access);
  return all;
}

std::vector<void*> pointers_of(const std::vector<Array>& arrays) {
  std::vector<void*> pointers;
  pointers.reserve(arrays.size());
  for (const Array& array : arrays) {
    for (size_t j = 0; j < array.buffers(); ++j) pointers.push_back(array.data(j));
  }
  return pointers;
}

void check_same_shape(const Label& label, Shape shape, const Label& other, Shape wanted) {
  if (shape != wanted) {
    refuse(label.text() + " has shape " + shape.text() + ", where " + other.text() + " needs " +
           wanted.text());
  }
}

}  // namespace sheaf::python
