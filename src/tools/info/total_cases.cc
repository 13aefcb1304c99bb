// The self-test's cases for exact totals.
#include <random>

#include "cases.h"

namespace sheaf::tools {
namespace {

constexpr size_t kOperandBytes = 64 << 10;

// Finite elements. In most, few of the exponent's bits vary.
std::shared_ptr<const Bytes> make_input(size_t size, bool is_spread) {
  std::mt19937 random(1);
  auto input = std::make_shared<Bytes>(2 * kOperandBytes);
  for (size_t at = 0; at < input->size(); ++at) {
    uint8_t& byte = (*input)[at] = random();
    if (at % size == size - 1) byte = (byte & 0x80) | (is_spread || size == 1 ? byte % 0x5F : 0x3F);
  }
  return input;
}

struct Total {
  // Only a total's value is specified. So the output is each total as three float64, of which each
  // is what the earlier ones have left.
  sheaf_status_t post(sheaf_executor_t* ex, const uint8_t* input, uint8_t* output) const {
    sheaf_total_t totals[2] = {};
    const uint8_t* x = input + skew;
    const uint8_t* factors[] = {nullptr, x, input + kOperandBytes};
    const size_t stride = 60000 / rows / 16 * 16 + skew;
    sheaf_status_t status = sheaf_mem_copy(ex, output, totals, sizeof totals);
    if (status == SHEAF_OK) {
      status =
          sheaf_total_add_strided(ex, reinterpret_cast<sheaf_total_t*>(output), x, factors[kind],
                                  rows, stride, stride / sheaf_dtype_size(dtype) - 1, dtype);
    }
    if (status == SHEAF_OK) status = sheaf_mem_copy(ex, totals, output, sizeof totals);
    double values[2 * SHEAF_TOTAL_WORDS] = {};
    for (size_t i = 0; i < 6; ++i) {
      sheaf_total_round(&totals[i / 3], SHEAF_FLOAT64, &values[i]);
      const double negated = -values[i];
      sheaf_total_add(nullptr, &totals[i / 3], &negated, nullptr, 1, SHEAF_FLOAT64);
    }
    return status == SHEAF_OK ? sheaf_mem_copy(ex, output, values, sizeof values) : status;
  }

  Case on(const std::shared_ptr<const Bytes>& input, bool is_spread) const {
    constexpr const char* kKinds[] = {"sum", "norm", "dot product"};
    const std::string name = std::string("exact ") + kKinds[kind] + " of " +
                             sheaf_dtype_name(dtype) + (is_spread ? " of all sizes" : "") +
                             (rows > 1 ? ", in rows" : "");
    return {name, input, 2 * sizeof(sheaf_total_t) + 64, SHEAF_FLOAT64,
            [self = *this](auto... arguments) { return self.post(arguments...); }};
  }

  sheaf_dtype_t dtype;
  size_t kind;
  size_t rows;
  size_t skew;
};

}  // namespace

void add_totals(std::vector<Case>* cases) {
  for (int id = SHEAF_FLOAT8_E4M3; id <= SHEAF_COMPLEX128; ++id) {
    const auto dtype = static_cast<sheaf_dtype_t>(id);
    const bool is_complex = dtype >= SHEAF_COMPLEX64;
    const size_t size = sheaf_dtype_size(dtype) / (is_complex ? 2 : 1);
    for (const bool is_spread : {false, true}) {
      const auto input = make_input(size, is_spread);
      for (size_t kind = 0; kind < (is_complex ? 1 : 3); ++kind) {
        cases->push_back(Total{dtype, kind, 1, is_spread ? size : 0}.on(input, is_spread));
        cases->push_back(Total{dtype, kind, 37, is_spread ? 0 : size}.on(input, is_spread));
      }
    }
  }
}

}  // namespace sheaf::tools
