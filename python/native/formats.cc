#include "formats.h"

namespace sheaf::python {
namespace {

// Whether a part differs from the array only in its last axis.
bool keeps_rows(Shape part, Shape shape) {
  return part.axes == shape.axes &&
         !(Shape{part.extents, part.axes - 1} != Shape{shape.extents, shape.axes - 1});
}

std::string shape_with_rows_of(Shape shape, size_t row_bytes) {
  std::vector<int64_t> extents(shape.extents, shape.extents + shape.axes - 1);
  extents.push_back(static_cast<int64_t>(row_bytes));
  return Shape{extents.data(), extents.size()}.text();
}

}  // namespace

std::pair<size_t, size_t> bytes_of(sheaf_format_t format, size_t count) {
  std::pair<size_t, size_t> bytes;
  must(sheaf_format_bytes(format, count, &bytes.first, &bytes.second));
  return bytes;
}

int64_t block_elements(sheaf_format_t format) {
  sheaf_format_traits_t traits{sizeof traits, 0, 0, {}};
  must(sheaf_format_describe(format, &traits));
  return static_cast<int64_t>(traits.block_elements);
}

const char* element_of(sheaf_format_t format) {
  switch (format) {
    case SHEAF_FORMAT_FLOAT8_E4M3:
    case SHEAF_FORMAT_MXFP8_E4M3:
      return "float8_e4m3fn";
    case SHEAF_FORMAT_MXFP8_E5M2:
      return "float8_e5m2";
    case SHEAF_FORMAT_MXFP4:
      return "float4_e2m1fn_x2";
    case SHEAF_FORMAT_MXINT8:
      return "int8";
    default:
      return sheaf_format_name(format);
  }
}

std::optional<sheaf_format_t> plain_format_of(std::string_view element) {
  for (int value = 0; sheaf_format_name(static_cast<sheaf_format_t>(value)) != nullptr; ++value) {
    const auto format = static_cast<sheaf_format_t>(value);
    if (!has_blocks(format) && element == element_of(format)) return format;
  }
  return std::nullopt;
}

void check_part_shapes(const Label& label, sheaf_format_t format, Shape shape, Shape data,
                       Shape scales) {
  const auto check_bytes = [&](const char* name, Shape part, size_t wanted) {
    if (part.count() == wanted) return;
    refuse(label.member(name).text() + " has " + std::to_string(part.count()) + " bytes, where " +
           sheaf_format_name(format) + " of shape " + shape.text() + " needs " +
           std::to_string(wanted));
  };
  const auto [data_bytes, scale_bytes] = bytes_of(format, shape.count());
  check_bytes("data", data, data_bytes);
  check_bytes("scales", scales, scale_bytes);
  if (data.axes == 1 && scales.axes == 1) return;
  const int64_t block = block_elements(format);
  const bool has_rows = block != 0 && shape.axes > 1 && shape.extents[shape.axes - 1] % block == 0;
  if (has_rows && keeps_rows(data, shape) && keeps_rows(scales, shape)) return;

  const std::string fault = label.text() + " has shape " + shape.text() + ", with data of " +
                            data.text() + " and scales of " + scales.text() + "; both must be flat";
  if (!has_rows)
    refuse(fault + ", since it has no rows of whole blocks of " + std::to_string(block));
  const auto [row_data, row_scales] = bytes_of(format, shape.extents[shape.axes - 1]);
  refuse(fault + ", or they must be " + shape_with_rows_of(shape, row_data) + " and " +
         shape_with_rows_of(shape, row_scales) +
         ". Put transposed or swizzled scales back in row-major order, and quantise again if the "
         "blocks run down the columns");
}

}  // namespace sheaf::python
