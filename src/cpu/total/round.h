// Rounds a total in integer arithmetic, which no float mode affects.
#pragma once

#include <sheaf/sheaf.h>

namespace sheaf::cpu {

// These give the result's bits.
uint32_t round_to_float32(const sheaf_total_t& total);
uint64_t round_to_float64(const sheaf_total_t& total);

}  // namespace sheaf::cpu
