#include "erasure/code.h"

#include "core/fork.h"

using namespace sheaf;

namespace {

// Enough for every loss of 10+4's data, and for a few of the largest plans.
constexpr size_t kMaxCachedBytes = 4 << 20;

}  // namespace

Code::sheaf_code(unsigned k, unsigned m, const uint8_t* rows, Plan::MakeTables make_tables)
    : make_tables_(make_tables),
      encoding_(erasure::plan_encoding(k, m, rows, make_tables)),
      matrix_{encoding_->coefficients.data(), m, k, k, 1},
      can_locate_(erasure::can_locate(*encoding_)) {}

Status Code::rebuilding(const Loss& loss, SharedPlan* plan) const {
  *plan = find(loss);
  if (*plan != nullptr) return SHEAF_OK;
  // Outside the lock, so that one slow plan holds up no other thread.
  SHEAF_TRY(erasure::plan_rebuilding(*encoding_, loss, make_tables_, plan));
  remember(loss, *plan);
  return SHEAF_OK;
}

erasure::SharedPlan Code::find(const Loss& loss) const {
  const std::lock_guard<std::mutex> lock(mutex_for(this));
  // A rebuild meets one loss again and again, and then needs no hash.
  if (recent_.empty() || !(recent_.front().first == loss)) {
    const auto found = index_.find(loss);
    if (found == index_.end()) return nullptr;
    recent_.splice(recent_.begin(), recent_, found->second);
  }
  return recent_.front().second;
}

void Code::remember(const Loss& loss, const SharedPlan& plan) const {
  Recent entry{{loss, plan}};
  const std::lock_guard<std::mutex> lock(mutex_for(this));
  if (!index_.emplace(loss, entry.begin()).second) return;
  recent_.splice(recent_.begin(), entry);
  for (cached_bytes_ += erasure::bytes_held(*plan); cached_bytes_ > kMaxCachedBytes;
       recent_.pop_back()) {
    cached_bytes_ -= erasure::bytes_held(*recent_.back().second);
    index_.erase(recent_.back().first);
  }
}
