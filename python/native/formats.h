// The fused sum's formats: their sizes, their dtypes, and the shapes of a Quantized's parts.
#pragma once

#include <optional>
#include <utility>

#include "array.h"

namespace sheaf::python {

// The bytes of the data, and of the scales.
std::pair<size_t, size_t> bytes_of(sheaf_format_t format, size_t count);

// How many elements share a scale, or 0 in a plain format.
int64_t block_elements(sheaf_format_t format);

inline bool has_blocks(sheaf_format_t format) { return block_elements(format) != 0; }

// The dtype of a plain format, or the one that a block format's data may have besides uint8.
const char* element_of(sheaf_format_t format);

std::optional<sheaf_format_t> plain_format_of(std::string_view element);

// Raises an error unless both parts, whose elements are bytes, are flat, or both keep the other
// axes of `shape`. Counting bytes alone would let transposed or swizzled scales through.
void check_part_shapes(const Label& label, sheaf_format_t format, Shape shape, Shape data,
                       Shape scales);

}  // namespace sheaf::python
