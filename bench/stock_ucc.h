// UCC's execution components, called through their tables.
#pragma once

#include <string>

#include "rig.h"
#include "ucc_tables.h"

namespace sheaf::bench {

// Opens UCC at run time, so that the benchmarks start on a host without it, and never finalises it.
// Gives its version, or throws.
std::string start_ucc();

class UccExecutor {
 public:
  // `find_component` finds it.
  explicit UccExecutor(const std::string& component);
  UccExecutor(const UccExecutor&) = delete;
  UccExecutor& operator=(const UccExecutor&) = delete;
  ~UccExecutor();

  // Posts, tests until it is done, and finalises. Strided, as UCC's collectives post reductions.
  Work work(const Operands& operands) const;

 private:
  const ucc::ExecutorCalls* calls_;
  ucc::Executor* executor_ = nullptr;
};

}  // namespace sheaf::bench
