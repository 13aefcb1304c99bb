// An array of any framework, seen through DLPack with no copy.
#pragma once

#include <vector>

#include "framework.h"

namespace sheaf::python {

// Refers to extents that something else keeps.
struct Shape {
  size_t count() const;
  Shape row() const { return {extents + 1, axes - 1}; }
  bool operator!=(const Shape& other) const;
  bool equals(const nb::tuple& other) const;
  nb::tuple tuple() const;
  std::string text() const;

  const int64_t* extents;
  size_t axes;
};

// kFill is for a result that was just made, which even an immutable kind of array allows.
enum class Access : uint8_t { kRead, kWrite, kFill };
// One buffer; one for each index of the first axis; or any strides, which the caller deals with.
enum class Form : uint8_t { kSingle, kStack, kStrided };

class Array {
 public:
  // Raises an error that names the array, unless each of its buffers is contiguous.
  Array(nb::handle object, Label label, Access access, Form form = Form::kSingle);

  nb::handle object() const { return object_; }
  // What has the memory. That is the object, unless the object only wraps a tensor.
  nb::handle owner() const { return owner_; }
  const Label& label() const { return label_; }
  const Framework& framework() const { return *framework_; }
  nb::dlpack::device device() const { return tensor_.device; }

  // The name is NumPy's or PyTorch's for a type that Sheaf lacks.
  std::string element_name() const;
  bool has_element(std::string_view name) const;
  // These two raise an error unless Sheaf can read the elements as numbers.
  sheaf_dtype_t dtype() const;
  sheaf_format_t format() const;

  Shape whole_shape() const { return {tensor_.shape, static_cast<size_t>(tensor_.ndim)}; }
  const int64_t* strides() const { return tensor_.strides; }  // in elements
  size_t buffers() const { return is_stack_ ? tensor_.shape[0] : 1; }
  ptrdiff_t stride() const {
    return buffers() > 1 ? tensor_.strides[0] * static_cast<ptrdiff_t>(element_bytes()) : 0;
  }
  // These three are of one buffer.
  Shape shape() const;
  size_t bytes() const { return shape().count() * element_bytes(); }
  uint8_t* data(size_t j = 0) const {
    return static_cast<uint8_t*>(tensor_.data) + tensor_.byte_offset +
           static_cast<ptrdiff_t>(j) * stride();
  }

  // A new array of this one's framework and device. With no element, it has this one's, which
  // Sheaf must know.
  Array make_result(const nb::tuple& shape, const char* element, Form form = Form::kSingle) const;

 private:
  size_t element_bytes() const {
    return (size_t{tensor_.dtype.bits} * tensor_.dtype.lanes + 7) / 8;
  }
  nb::object framework_dtype() const;
  void unwrap();
  void import_tensor(Access access);
  void import(Access access);
  bool try_import(nb::handle exported, Access access);
  void check_layout() const;
  void check_alignment() const;
  [[noreturn]] void refuse_element(const char* reason) const;

  nb::object object_;
  nb::object owner_;
  Label label_;
  const Framework* framework_;
  nb::ndarray<nb::ro> imported_;  // keeps `tensor_` valid, unless the owner itself does
  nb::dlpack::dltensor tensor_;
  bool is_stack_;
  // Set only if `tensor_` has a last axis of its own, which runs over the bytes of one element.
  nb::object dtype_of_bytes_;
};

// The tensor that has this one's memory. Raises an error unless it can be read, in any layout.
nb::object checked_tensor(nb::handle tensor, const Label& label);

inline bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

// The arrays of a list, or one stack.
std::vector<Array> import_all(nb::handle arrays, Label label, Access access);

// Of each buffer of each array.
std::vector<void*> pointers_of(const std::vector<Array>& arrays);

void check_same_shape(const Label& label, Shape shape, const Label& other, Shape wanted);

}  // namespace sheaf::python
