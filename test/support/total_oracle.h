// An exact sum in MPFR, which shares no code or method with the library's.
#pragma once

#include <mpfr.h>

#include <cmath>
#include <cstdint>

#include "support/oracle.h"

namespace sheaf::test::oracle {

class Total {
 public:
  Total() {
    mpfr_init2(sum_, 2400);  // the range of float64, and room for carries
    mpfr_set_zero(sum_, 1);
  }
  Total(const Total&) = delete;
  Total& operator=(const Total&) = delete;
  ~Total() { mpfr_clear(sum_); }

  void add(double term) { mpfr_add_d(sum_, sum_, term, MPFR_RNDN); }
  void multiply(unsigned long times) { mpfr_mul_ui(sum_, sum_, times, MPFR_RNDN); }

  // Whether the library rounds the total as this one rounds, in both formats.
  bool matches(const sheaf_total_t& total) const {
    return rounds_to(total, SHEAF_FLOAT64, as_double()) &&
           rounds_to(total, SHEAF_FLOAT32, mpfr_get_flt(sum_, MPFR_RNDN));
  }
  double as_double() const { return mpfr_get_d(sum_, MPFR_RNDN); }

 private:
  template <class Float>
  static bool rounds_to(const sheaf_total_t& total, sheaf_dtype_t dtype, Float wanted) {
    Float actual = 0;
    if (sheaf_total_round(&total, dtype, &actual) != SHEAF_OK) return false;
    if (std::isnan(wanted)) return std::isnan(actual);
    return actual == wanted && std::signbit(actual) == std::signbit(wanted);
  }

  mpfr_t sum_;
};

// The arguments of sheaf_total_add_strided, as offsets into some memory.
struct TotalCall {
  static constexpr size_t kNoY = SIZE_MAX;

  size_t parts() const { return size_of(dtype) / size_of(part_of(dtype)); }
  size_t row_bytes() const { return count * size_of(dtype); }

  sheaf_status_t post(sheaf_executor_t* ex, uint8_t* base) const {
    auto* totals = reinterpret_cast<sheaf_total_t*>(base + total);
    const uint8_t* factors = y == kNoY ? nullptr : base + y;
    return rows == 1
               ? sheaf_total_add(ex, totals, base + x, factors, count, dtype)
               : sheaf_total_add_strided(ex, totals, base + x, factors, rows, stride, count, dtype);
  }

  // To one Total for each part.
  void add_to(Total* totals, const uint8_t* base) const {
    const sheaf_dtype_t part = part_of(dtype);
    const size_t n_parts = parts();
    const size_t size = size_of(part);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t i = 0; i < count * n_parts; ++i) {
        const uint8_t* at = base + row * stride + i * size;
        totals[i % n_parts].add(read(part, at + x) * (y == kNoY ? 1 : read(part, at + y)));
      }
    }
  }

  sheaf_dtype_t dtype;
  size_t total;
  size_t x;
  size_t y;
  size_t count;
  size_t rows = 1;
  size_t stride = 0;
};

}  // namespace sheaf::test::oracle
