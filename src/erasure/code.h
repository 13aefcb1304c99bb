// A code: its encoding plan, and the rebuilding plans that were used most recently.
#pragma once

#include <list>
#include <unordered_map>

#include "erasure/planning.h"

struct sheaf_code {
  // `rows` is m rows of k. `make_tables` is called once for each plan.
  sheaf_code(unsigned k, unsigned m, const uint8_t* rows, sheaf::Plan::MakeTables make_tables);

  const sheaf::Plan& encoding() const { return *encoding_; }
  size_t k() const { return encoding_->inputs.size(); }
  size_t m() const { return encoding_->outputs.size(); }
  const sheaf_coefficients_t& matrix() const { return matrix_; }
  bool can_locate() const { return can_locate_; }

  // Thread-safe.
  sheaf::Status rebuilding(const sheaf::erasure::Loss& loss,
                           sheaf::erasure::SharedPlan* plan) const;

 private:
  using Loss = sheaf::erasure::Loss;
  using SharedPlan = sheaf::erasure::SharedPlan;
  using Recent = std::list<std::pair<Loss, SharedPlan>>;

  struct Hash {
    size_t operator()(const Loss& loss) const {
      const std::hash<sheaf::erasure::ShardSet> hash;
      return hash(loss.present) * 31 + hash(loss.wanted);
    }
  };

  SharedPlan find(const Loss& loss) const;
  void remember(const Loss& loss, const SharedPlan& plan) const;

  const sheaf::Plan::MakeTables make_tables_;
  const SharedPlan encoding_;
  const sheaf_coefficients_t matrix_;
  const bool can_locate_;

  // mutex_for(this) guards these three.
  mutable Recent recent_;  // the latest first
  mutable std::unordered_map<Loss, Recent::iterator, Hash> index_;
  mutable size_t cached_bytes_ = 0;
};

namespace sheaf {
using Code = sheaf_code;
}  // namespace sheaf
