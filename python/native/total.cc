// Exact totals of arrays with any strides.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "bindings.h"
#include "site.h"

namespace sheaf::python {
namespace {

using namespace nb::literals;

using Totals = std::array<sheaf_total_t, 2>;

// The order of the terms has no effect. So the axes are sorted, turned round and joined, until as
// few calls as possible cover them.
class Walk {
 public:
  Walk(const Array& x, const Array* y)
      : dtype_(x.dtype()), x_(x.data()), y_(y != nullptr ? y->data() : nullptr) {
    const Shape shape = x.whole_shape();
    const size_t element = sheaf_dtype_size(dtype_);
    for (size_t i = 0; i < shape.axes; ++i) {
      if (shape.extents[i] == 1) continue;
      const auto stride = x.strides()[i] * static_cast<ptrdiff_t>(element);
      const ptrdiff_t to_lowest = std::min<ptrdiff_t>(stride, 0) * (shape.extents[i] - 1);
      x_ += to_lowest;
      if (y_ != nullptr) y_ += to_lowest;
      axes_.push_back(
          {static_cast<size_t>(shape.extents[i]), static_cast<size_t>(std::abs(stride))});
    }
    // A stride of 0 wraps round, and so comes last.
    std::sort(axes_.begin(), axes_.end(),
              [](Axis a, Axis b) { return a.stride - 1 < b.stride - 1; });
    axes_.insert(axes_.begin(), {1, element});
    for (size_t i = 1; i < axes_.size(); ++i) {
      if (axes_[i].stride != axes_[i - 1].extent * axes_[i - 1].stride) continue;
      axes_[i - 1].extent *= axes_[i].extent;
      axes_.erase(axes_.begin() + static_cast<ptrdiff_t>(i--));
    }
    if (axes_.size() == 1) axes_.push_back({1, 0});
  }

  sheaf_status_t add_to(sheaf_executor_t* ex, void* totals) const {
    size_t calls = 1;
    for (size_t i = 2; i < axes_.size(); ++i) calls *= axes_[i].extent;
    sheaf_status_t status = SHEAF_OK;
    for (size_t call = 0; call < calls && status == SHEAF_OK; ++call) {
      size_t offset = 0;
      for (size_t i = 2, rest = call; i < axes_.size(); rest /= axes_[i++].extent)
        offset += rest % axes_[i].extent * axes_[i].stride;
      status = sheaf_total_add_strided(ex, static_cast<sheaf_total_t*>(totals), x_ + offset,
                                       y_ != nullptr ? y_ + offset : nullptr, axes_[1].extent,
                                       axes_[1].stride, axes_[0].extent, dtype_);
    }
    return status;
  }

 private:
  struct Axis {
    size_t extent;
    size_t stride;
  };

  sheaf_dtype_t dtype_;
  const uint8_t* x_;
  const uint8_t* y_;
  std::vector<Axis> axes_;  // the contiguous run, the rows, and those that take a call each
};

void check_factor(const Array& y, const Array& x, const Site& site) {
  if (y.dtype() != x.dtype())
    refuse_type("y has dtype " + y.element_name() + ", but x has " + x.element_name());
  const Shape shape = x.whole_shape();
  check_same_shape(y.label(), y.whole_shape(), x.label(), shape);
  site.admit(y);
  for (size_t i = 0; i < shape.axes && shape.count() != 0; ++i) {
    if (shape.extents[i] == 1 || x.strides()[i] == y.strides()[i]) continue;
    refuse("y has strides " + Shape{y.strides(), shape.axes}.text() + ", but x has " +
           Shape{x.strides(), shape.axes}.text() + "; give contiguous copies");
  }
}

struct Operands {
  Operands(nb::handle given_x, nb::handle given_y)
      : x(given_x, {"x"}, Access::kRead, Form::kStrided), site(x) {
    if (!given_y.is_none())
      check_factor(y.emplace(given_y, Label{"y"}, Access::kRead, Form::kStrided), x, site);
    // With no terms, the library still checks the dtype.
    must(sheaf_total_add(nullptr, nullptr, nullptr, y ? this : nullptr, 0, x.dtype()));
  }

  size_t bytes_of_totals() const {
    return (x.dtype() >= SHEAF_COMPLEX64 ? 2 : 1) * sizeof(sheaf_total_t);
  }
  bool is_empty() const { return x.whole_shape().count() == 0; }
  Walk walk() const { return {x, y ? &*y : nullptr}; }

  Array x;
  Site site;
  std::optional<Array> y;
};

nb::bytes total_words(nb::handle x, nb::handle y) {
  const Operands operands(x, y);
  Totals totals{};
  if (operands.is_empty()) return nb::bytes(totals.data(), operands.bytes_of_totals());
  const Walk walk = operands.walk();
  operands.site.run([&](sheaf_executor_t* ex) {
    if (ex == nullptr) return walk.add_to(ex, totals.data());
    return with_scratch(ex, sizeof totals, [&](void* scratch) {
      sheaf_status_t status = sheaf_mem_copy(ex, scratch, totals.data(), sizeof totals);
      if (status == SHEAF_OK) status = walk.add_to(ex, scratch);
      return status == SHEAF_OK ? sheaf_mem_copy(ex, totals.data(), scratch, sizeof totals)
                                : status;
    });
  });
  return nb::bytes(totals.data(), operands.bytes_of_totals());
}

void add_to_words(nb::handle given, nb::handle x, nb::handle y) {
  const Operands operands(x, y);
  const Array words(given, {"words"}, Access::kWrite);
  operands.site.admit(words);
  if (words.dtype() != SHEAF_INT64 || words.bytes() != operands.bytes_of_totals())
    refuse("words is not the int64 words of a total of x");
  if (operands.is_empty()) return;
  const Walk walk = operands.walk();
  operands.site.run([&](sheaf_executor_t* ex) { return walk.add_to(ex, words.data()); });
}

sheaf_total_t parse_total(const nb::bytes& words) {
  sheaf_total_t total;
  if (words.size() != sizeof total) refuse("those are not the words of one total");
  std::memcpy(&total, words.data(), sizeof total);
  return total;
}

// Adding a zero makes the words small again, so that merges can follow each other without end.
nb::bytes carried(const nb::bytes& words) {
  sheaf_total_t total = parse_total(words);
  const double zero = 0;
  must(sheaf_total_add(nullptr, &total, &zero, nullptr, 1, SHEAF_FLOAT64));
  return nb::bytes(&total, sizeof total);
}

// As bytes, since a conversion would follow the caller's float modes.
template <class Float, sheaf_dtype_t kDtype>
nb::bytes rounded(const nb::bytes& words) {
  const sheaf_total_t total = parse_total(words);
  Float value = 0;
  must(sheaf_total_round(&total, kDtype, &value));
  return nb::bytes(&value, sizeof value);
}

}  // namespace

void bind_total(nb::module_& module) {
  module.attr("TOTAL_WORDS") = SHEAF_TOTAL_WORDS;
  define(module, "total_words", total_words, "x"_a.none(), "y"_a.none(),
         "The total's words, on the host.");
  define(module, "add_to_words", add_to_words, "words"_a, "x"_a.none(), "y"_a.none(),
         "Add to words that lie on the device of x, with no wait.");
  define(module, "carried", carried, "words"_a,
         "The same total, in words that can be merged again.");
  define(module, "round_to_float32", rounded<float, SHEAF_FLOAT32>, "words"_a);
  define(module, "round_to_float64", rounded<double, SHEAF_FLOAT64>, "words"_a);
}

}  // namespace sheaf::python
