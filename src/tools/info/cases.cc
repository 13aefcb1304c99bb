#include "cases.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>

namespace sheaf::tools {
namespace {

constexpr size_t kMargin = 128;

// The real numbers of a type. An integer has no NaN.
struct Part {
  size_t bytes;
  uint64_t last_before_nans;
};

Part part_of(sheaf_dtype_t dtype) {
  switch (dtype) {
    case SHEAF_FLOAT8_E4M3:
      return {1, 0x7E};
    case SHEAF_FLOAT8_E5M2:
      return {1, 0x7C};
    case SHEAF_FLOAT16:
      return {2, 0x7C00};
    case SHEAF_BFLOAT16:
      return {2, 0x7F80};
    case SHEAF_FLOAT32:
    case SHEAF_COMPLEX64:
      return {4, 0x7F800000};
    case SHEAF_FLOAT64:
    case SHEAF_COMPLEX128:
      return {8, 0x7FF0000000000000};
    default:
      return {sheaf_dtype_size(dtype), UINT64_MAX};
  }
}

bool is_float(sheaf_dtype_t dtype) { return part_of(dtype).last_before_nans != UINT64_MAX; }

// Mostly floats of like size, whose results round. The rest are zeros, extremes and any bits at
// all.
std::shared_ptr<const Bytes> random_values(sheaf_dtype_t dtype, size_t bytes) {
  const Part part = part_of(dtype);
  const uint64_t sign = uint64_t{1} << (8 * part.bytes - 1);
  std::mt19937_64 random(dtype);
  auto values = std::make_shared<Bytes>(bytes);
  for (size_t at = 0; at + part.bytes <= bytes; at += part.bytes) {
    uint64_t bits = random();
    const uint64_t kind = random() % 32;
    if (kind < 3) bits &= is_float(dtype) ? sign | kind / 2 : 0;
    if (kind == 3) bits = (bits & sign) | (part.last_before_nans & (sign - 1));
    std::memcpy(&(*values)[at], &bits, part.bytes);
    uint8_t& top = (*values)[at + part.bytes - 1];
    if (kind > 5 && is_float(dtype))
      top = (top & 0x80) | (part.bytes == 8 ? 0x3F + top % 2 : 0x3C + top % 8);
  }
  return values;
}

// ---- Reductions ----

enum class Call { kListed, kStrided, kBatch };

struct Reduction {
  sheaf_status_t post(sheaf_executor_t* ex, const uint8_t* input, uint8_t* output) const {
    const uint8_t* first = input + skew;
    uint8_t* dst = output + kMargin + 3 * skew;
    if (call == Call::kStrided) {
      return sheaf_reduce_strided(ex, dst, first, first + stride, n_sources - 1, stride, count,
                                  dtype, op, alpha);
    }
    std::vector<const void*> list(n_sources);
    for (size_t j = 0; j < n_sources; ++j) list[j] = first + j * stride;
    if (call == Call::kListed)
      return sheaf_reduce(ex, dst, list.data(), n_sources, count, dtype, op, alpha);
    const size_t half = count / 2;
    const sheaf_reduce_item_t items[] = {
        {dst, list.data(), n_sources, half},
        {dst + half * sheaf_dtype_size(dtype), &list[1], n_sources - 1, half}};
    return sheaf_reduce_batch(ex, items, 2, dtype, op, alpha);
  }

  Case on(const std::shared_ptr<const Bytes>& input, const char* values) const {
    constexpr const char* kCalls[] = {"listed", "strided", "batched"};
    char name[160];
    std::snprintf(name, sizeof name, "%s %s of %zu %s sources, %s, with alpha %.9g, on %s",
                  sheaf_dtype_name(dtype), sheaf_op_name(op), n_sources,
                  kCalls[static_cast<int>(call)],
                  (skew | stride) % 16 == 0 ? "aligned" : "unaligned", alpha, values);
    return {name, input, count * sheaf_dtype_size(dtype) + 2 * kMargin, dtype,
            [self = *this](auto... arguments) { return self.post(arguments...); }};
  }

  sheaf_dtype_t dtype;
  sheaf_op_t op;
  Call call;
  size_t n_sources;
  size_t count;
  size_t skew;  // of the first source. The destination has three times as much.
  size_t stride;
  double alpha = 1;
};

std::vector<sheaf_op_t> operators_of(sheaf_dtype_t dtype) {
  std::vector<sheaf_op_t> ops;
  for (auto op = SHEAF_SUM; sheaf_op_name(op) != nullptr; op = static_cast<sheaf_op_t>(op + 1)) {
    if (sheaf_op_supported(dtype, op) != 0) ops.push_back(op);
  }
  return ops;
}

// These reach each of a GPU's kernels: a list of over 128 sources has its own, and so does a batch.
void add_every_operator(sheaf_dtype_t dtype, std::vector<Case>* cases) {
  const auto input = random_values(dtype, 64 << 10);
  const size_t size = sheaf_dtype_size(dtype);
  const size_t count = 4500 / size;
  for (const sheaf_op_t op : operators_of(dtype)) {
    const bool scales = is_float(dtype) || op == SHEAF_SUM || op == SHEAF_AVG;
    for (const size_t skew : {size_t{0}, part_of(dtype).bytes}) {
      const size_t stride = 256 + skew;
      for (const Reduction& reduction :
           {Reduction{dtype, op, Call::kListed, 1, count, skew, stride},
            {dtype, op, Call::kStrided, 2, count, skew, stride},
            {dtype, op, Call::kListed, 3, count, skew, stride, scales ? 1.0 / 3 : 1},
            {dtype, op, Call::kStrided, 7, count, skew, stride},
            {dtype, op, Call::kBatch, 5, count, skew, stride},
            {dtype, op, Call::kListed, 130, count / 4, skew, stride}}) {
        cases->push_back(reduction.on(input, "random values"));
      }
    }
  }
}

// The second source repeats every 256 elements, so each shift of it still gives every pair.
void add_every_pair(sheaf_dtype_t dtype, std::vector<Case>* cases) {
  constexpr size_t kPairs = 1 << 16;
  auto input = std::make_shared<Bytes>(2 * kPairs + 1);
  for (size_t i = 0; i < input->size(); ++i) (*input)[i] = i < kPairs ? i >> 8 : i;
  for (const sheaf_op_t op : operators_of(dtype)) {
    for (const size_t stride : {kPairs, kPairs + 1}) {
      cases->push_back(
          Reduction{dtype, op, Call::kListed, 2, kPairs, 0, stride}.on(input, "every pair"));
    }
  }
}

// Every value is widened and narrowed. Then the average of each two neighbours is a tie to round,
// which alpha moves a little either way.
void add_every_conversion(sheaf_dtype_t dtype, std::vector<Case>* cases) {
  constexpr size_t kValues = 1 << 16;
  constexpr size_t kRun = 2 * (kValues + 8);
  std::vector<uint16_t> values(kRun);
  std::iota(values.begin(), values.begin() + kRun / 2, 0);
  std::iota(values.begin() + kRun / 2, values.end(), 1);
  auto input = std::make_shared<Bytes>(2 * kRun);
  std::memcpy(input->data(), values.data(), input->size());
  for (const size_t skew : {0, 2}) {
    for (const double alpha : {1.0, 1 + 0x1p-20, 1 - 0x1p-20, 0x1p-9}) {
      for (const size_t n_sources : {1, 2}) {
        const Reduction reduction{dtype,   SHEAF_AVG, Call::kStrided, n_sources,
                                  kValues, skew,      kRun,           alpha};
        cases->push_back(reduction.on(input, "every value"));
      }
    }
  }
}

// ---- Erasure coding ----

enum class Job { kEncode, kReconstruct, kUpdate, kLocate };

// The output has two verdicts, and then the stripe.
struct Coding {
  static constexpr size_t kLen = 4099;

  size_t stride() const { return is_aligned ? kLen + 61 : kLen + 62; }
  size_t output_bytes() const { return (k + m) * stride() + 2 * kMargin; }

  sheaf_status_t create(sheaf_code_t** code) const {
    if (k * m != 256) return sheaf_code_create(k, m, SHEAF_MATRIX_ISAL_CAUCHY, code);
    Bytes every_coefficient(256);
    std::iota(every_coefficient.begin(), every_coefficient.end(), 0);
    return sheaf_code_create_custom(k, m, every_coefficient.data(), code);
  }

  sheaf_status_t post(sheaf_executor_t* ex, const uint8_t* input, uint8_t* output) const {
    sheaf_code_t* code = nullptr;
    std::vector<void*> shards(k + m);
    for (size_t i = 0; i < k + m; ++i) shards[i] = output + kMargin + i * stride();
    sheaf_status_t status = create(&code);
    const auto then = [&](auto call, auto... arguments) {
      if (status == SHEAF_OK) status = call(ex, arguments...);
    };
    for (size_t j = 0; j < k; ++j) then(sheaf_copy, shards[j], input + 257 * j, kLen);
    then(sheaf_encode, code, shards.data(), kLen);

    const unsigned chosen = k / 2;
    if (job == Job::kReconstruct) {
      Bytes present(k + m, 1);
      for (size_t i = chosen; i < chosen + m; ++i) {
        present[i] = 0;
        then(sheaf_copy, shards[i], input + 1, kLen);
      }
      then(sheaf_reconstruct, code, shards.data(), present.data(), kLen);
    } else if (job == Job::kUpdate) {
      then(sheaf_update, code, chosen, shards[chosen], input + 64, &shards[k], kLen);
    } else if (job == Job::kLocate) {
      auto* verdicts = reinterpret_cast<sheaf_verdict_t*>(output);
      then(sheaf_verify, code, shards.data(), kLen, verdicts);
      then(sheaf_copy, static_cast<uint8_t*>(shards[chosen]) + 1000, input, 40);
      then(m > 1 ? sheaf_locate : sheaf_verify, code, shards.data(), kLen, verdicts + 1);
    }
    sheaf_code_destroy(code);
    return status;
  }

  Case on(const std::shared_ptr<const Bytes>& input) const {
    constexpr const char* kJobs[] = {"encode", "reconstruct", "update", "verify and locate"};
    const std::string name = kJobs[static_cast<int>(job)] + (" " + std::to_string(k)) + "+" +
                             std::to_string(m) + (is_aligned ? ", aligned" : ", unaligned");
    return {name, input, output_bytes(), SHEAF_UINT8,
            [self = *this](auto... arguments) { return self.post(arguments...); }};
  }

  Job job;
  unsigned k;
  unsigned m;
  bool is_aligned;
};

void add_coding(std::vector<Case>* cases) {
  const auto input = random_values(SHEAF_UINT8, 64 << 10);
  for (const bool is_aligned : {true, false}) {
    cases->push_back(Coding{Job::kEncode, 64, 4, is_aligned}.on(input));
    for (const auto& [k, m] : {std::pair{3U, 1U}, {4U, 2U}, {6U, 3U}, {10U, 4U}, {25U, 7U}}) {
      for (const Job job : {Job::kEncode, Job::kReconstruct, Job::kUpdate, Job::kLocate}) {
        cases->push_back(Coding{job, k, m, is_aligned}.on(input));
      }
    }
  }
}

}  // namespace

size_t Case::first_difference(const uint8_t* output, const uint8_t* wanted) const {
  const Part part = part_of(dtype);
  const auto is_nan = [&](const uint8_t* at) {
    uint64_t bits = 0;
    std::memcpy(&bits, at, part.bytes);
    return (bits & ~(uint64_t{1} << (8 * part.bytes - 1))) > part.last_before_nans;
  };
  for (size_t at = 0;; at += part.bytes) {
    at = std::mismatch(output + at, output + output_bytes, wanted + at).first - output;
    if (at == output_bytes) return at;
    at -= at % part.bytes;
    if (!is_nan(output + at) || !is_nan(wanted + at)) return at;
  }
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (auto dtype = SHEAF_INT8; sheaf_dtype_name(dtype) != nullptr;
       dtype = static_cast<sheaf_dtype_t>(dtype + 1)) {
    add_every_operator(dtype, &cases);
    if (is_float(dtype) && sheaf_dtype_size(dtype) == 1) add_every_pair(dtype, &cases);
    if (is_float(dtype) && sheaf_dtype_size(dtype) == 2) add_every_conversion(dtype, &cases);
  }
  add_sums(&cases);
  add_totals(&cases);
  add_coding(&cases);
  return cases;
}

}  // namespace sheaf::tools
