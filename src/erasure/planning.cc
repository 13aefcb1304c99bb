#include "erasure/planning.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "erasure/field.h"

namespace sheaf::erasure {
namespace {

// A sum of multiples of shards: a coefficient for each.
using Sum = std::array<uint8_t, SHEAF_MAX_SHARDS>;

Sum in_terms_of_data(const Plan& encoding, size_t shard) {
  const size_t k = encoding.inputs.size();
  Sum sum{};
  if (shard < k) {
    sum[shard] = 1;
  } else {
    std::copy_n(&encoding.coefficients[(shard - k) * k], k, sum.begin());
  }
  return sum;
}

// Adds the multiple of `zero` that takes `shard` out of `sum`.
void eliminate(size_t shard, const Sum& zero, size_t n_shards, Sum* sum) {
  const uint8_t factor = over((*sum)[shard], zero[shard]);
  for (size_t i = 0; factor != 0 && i < n_shards; ++i) (*sum)[i] ^= times(factor, zero[i]);
}

// Each parity shard that survives gives a sum that is known to be zero, and each of those that has
// something new to say takes one lost data shard out of all the other sums. Returns the number of
// independent shards that are present.
size_t eliminate_lost_data(const Plan& encoding, const ShardSet& present,
                           std::vector<Sum>* wanted) {
  const size_t k = encoding.inputs.size();
  const size_t n = k + encoding.outputs.size();
  std::vector<std::pair<size_t, Sum>> pivots;
  size_t lost_data = 0;
  for (size_t shard = 0; shard < k; ++shard) lost_data += present[shard] ? 0 : 1;

  for (size_t parity = k; parity < n && pivots.size() < lost_data; ++parity) {
    if (!present[parity]) continue;
    Sum zero = in_terms_of_data(encoding, parity);
    zero[parity] = 1;
    for (const auto& [shard, earlier] : pivots) eliminate(shard, earlier, n, &zero);
    size_t lost = 0;
    while (lost < k && (present[lost] || zero[lost] == 0)) ++lost;
    if (lost == k) continue;
    for (Sum& sum : *wanted) eliminate(lost, zero, n, &sum);
    pivots.emplace_back(lost, zero);
  }
  return k - lost_data + pivots.size();
}

}  // namespace

SharedPlan plan_encoding(unsigned k, unsigned m, const uint8_t* rows,
                         Plan::MakeTables make_tables) {
  auto plan = std::make_shared<Plan>();
  plan->inputs.resize(k);
  plan->outputs.resize(m);
  std::iota(plan->inputs.begin(), plan->inputs.end(), 0);
  std::iota(plan->outputs.begin(), plan->outputs.end(), k);
  plan->coefficients.assign(rows, rows + size_t{k} * m);
  plan->tables = make_tables(*plan, can_locate(*plan));
  return plan;
}

Status plan_rebuilding(const Plan& encoding, const Loss& loss, Plan::MakeTables make_tables,
                       SharedPlan* plan) {
  const size_t k = encoding.inputs.size();
  const size_t n = k + encoding.outputs.size();
  auto made = std::make_shared<Plan>();
  std::vector<Sum> sums;
  for (size_t shard = 0; shard < n; ++shard) {
    if (!loss.wanted[shard]) continue;
    made->outputs.push_back(shard);
    sums.push_back(in_terms_of_data(encoding, shard));
  }
  const size_t independent = eliminate_lost_data(encoding, loss.present, &sums);

  bool solved = loss.present.any();
  for (size_t shard = 0; shard < n; ++shard) {
    if (std::none_of(sums.begin(), sums.end(), [&](const Sum& sum) { return sum[shard] != 0; }))
      continue;
    solved = solved && loss.present[shard];
    made->inputs.push_back(shard);
  }
  if (!solved) {
    return fail(SHEAF_ERR_UNRECOVERABLE,
                "%zu of the %zu shards are present, %zu of them independent, and k is %zu",
                loss.present.count(), n, independent, k);
  }
  // Rows of zeros need no input, but a kernel takes at least one.
  for (size_t shard = 0; made->inputs.empty(); ++shard) {
    if (loss.present[shard]) made->inputs.push_back(shard);
  }
  made->coefficients.reserve(sums.size() * made->inputs.size());
  for (const Sum& sum : sums) {
    for (const uint8_t shard : made->inputs) made->coefficients.push_back(sum[shard]);
  }
  made->tables = make_tables(*made, false);
  *plan = std::move(made);
  return SHEAF_OK;
}

bool can_locate(const Plan& encoding) {
  const size_t k = encoding.inputs.size();
  if (encoding.outputs.size() < 2) return false;
  std::bitset<256> ratios;
  for (size_t j = 0; j < k; ++j) {
    const uint8_t first = encoding.coefficients[j];
    const uint8_t second = encoding.coefficients[k + j];
    if (first != 0 && second != 0) ratios.set(over(second, first));
  }
  return ratios.count() == k;
}

size_t bytes_held(const Plan& plan) {
  constexpr size_t kOverhead = 1024;  // the vectors, and a place in a cache
  return kOverhead + plan.coefficients.size() + plan.tables->bytes;
}

}  // namespace sheaf::erasure
