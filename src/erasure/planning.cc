#include "erasure/planning.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "erasure/field.h"

namespace sheaf::erasure {
namespace {

// Looks for a paired form in each order of the rows, which are few.
void add_paired_form(Plan* plan) {
  const size_t rows = plan->outputs.size();
  const size_t columns = plan->inputs.size();
  if (rows < 2 || rows > Pass::kMostRows || columns < 2) return;
  std::vector<uint8_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  const auto summed = [&](size_t i, size_t j) -> uint8_t {
    const auto at = [&](size_t position) {
      return plan->coefficients[order[position] * columns + j];
    };
    return i < rows / 2 ? at(i) ^ at(i + rows / 2) : at(i);
  };
  const auto paired = [&](size_t i, size_t j) {
    return summed(i, j) ^ (j % 2 == 0 ? 0 : summed(i, j - 1));
  };
  const auto y_drops_out = [&] {
    for (size_t i = 0; i < rows / 2; ++i) {
      for (size_t j = 1; j < columns; j += 2) {
        if (paired(i, j) != 0) return false;
      }
    }
    return true;
  };
  while (!y_drops_out()) {
    if (!std::next_permutation(order.begin(), order.end())) return;
  }
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < columns; ++j) plan->coefficients.push_back(paired(i, j));
  }
  plan->paired_rows = order;
}

// Fills in what follows from the coefficients.
SharedPlan complete(std::shared_ptr<Plan> plan, Plan::Prepare prepare, bool may_locate) {
  const size_t columns = plan->inputs.size();
  for (size_t start = 0; start < plan->coefficients.size(); start += columns) {
    const uint8_t* row = &plan->coefficients[start];
    plan->is_ones.push_back(std::all_of(row, row + columns, [](uint8_t c) { return c == 1; }));
  }
  add_paired_form(plan.get());
  plan->prepared = prepare(*plan, may_locate);
  return plan;
}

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

SharedPlan plan_encoding(unsigned k, unsigned m, const uint8_t* rows, Plan::Prepare prepare) {
  auto plan = std::make_shared<Plan>();
  plan->inputs.resize(k);
  plan->outputs.resize(m);
  std::iota(plan->inputs.begin(), plan->inputs.end(), 0);
  std::iota(plan->outputs.begin(), plan->outputs.end(), k);
  plan->coefficients.assign(rows, rows + size_t{k} * m);
  return complete(plan, prepare, can_locate(*plan));
}

Status plan_rebuilding(const Plan& encoding, const Loss& loss, Plan::Prepare prepare,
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
  *plan = complete(std::move(made), prepare, false);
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
  return kOverhead + plan.coefficients.size() + plan.prepared->bytes;
}

}  // namespace sheaf::erasure
