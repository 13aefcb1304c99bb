// The arithmetic that Sheaf promises, written the slow and obvious way. It shares no code with the
// library, and takes only the enum values from its header.
#pragma once

#include <sheaf/sheaf.h>

#include <vector>

namespace sheaf::test::oracle {

std::vector<sheaf_dtype_t> all_types();
std::vector<sheaf_op_t> operators_for(sheaf_dtype_t dtype);

bool is_integer(sheaf_dtype_t dtype);
size_t size_of(sheaf_dtype_t dtype);
// The type of each part of a complex type. Any other type is its own part.
sheaf_dtype_t part_of(sheaf_dtype_t dtype);

// For types that are not complex. `write` rounds to nearest even, and truncates to an integer type.
double read(sheaf_dtype_t dtype, const uint8_t* element);
void write(sheaf_dtype_t dtype, double value, uint8_t* element);
// Stores the low `size` bytes of `bits`. Unlike memcpy, it costs no call into a sanitizer.
void write_bits(uint64_t bits, size_t size, uint8_t* element);

// `dst` does not overlap a source.
void reduce(uint8_t* dst, const std::vector<const uint8_t*>& sources, size_t count,
            sheaf_dtype_t dtype, sheaf_op_t op, double alpha);

}  // namespace sheaf::test::oracle
