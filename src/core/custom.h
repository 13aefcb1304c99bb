// The operators that users have registered. A task names one by a `reduction` beyond the built-in.
#pragma once

#include <sheaf/kernel/custom_kernels.h>

#include <atomic>

#include "core/error.h"
#include "core/task.h"

namespace sheaf::custom {

constexpr size_t kBackends = SHEAF_HIP + 1;

struct Operator {
  bool serves(unsigned backend) const {
    return kernels[backend].version != 0 || (backend == SHEAF_CPU && combine != nullptr);
  }

  char name[SHEAF_MAX_OP_NAME + 1];
  uint16_t element_size;
  uint8_t element_alignment;
  sheaf_kernels_t kernels[kBackends];  // with a `version` of 0 where there are none
  decltype(sheaf_op_params_t::combine) combine;
  decltype(sheaf_op_params_t::released) released;
  void* context;
};

inline bool is_custom(const Fold& fold) { return fold.reduction >= kFirstCustomReduction; }

// Holds an operator for as long as it lives, whoever releases that meanwhile.
class Pin {
 public:
  Pin() = default;
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  // Call it once at most. Returns false unless `op` is registered now.
  bool acquire(unsigned op);

  uint32_t reduction() const { return reduction_; }
  const Operator& get() const;
  // A bit for each device of that back end that is known to have the kernels.
  std::atomic<uint64_t>& ready_devices(unsigned backend) const;

 private:
  uint32_t reduction_ = 0;
};

Status add(const Operator& description, unsigned* op);
// Gives false unless `op` was registered.
bool remove(unsigned op);

// For the reduction of a task whose operator is held. A queue holds it from `retain` to `release`.
const Operator& of(uint32_t reduction);
void retain(uint32_t reduction);
void release(uint32_t reduction);

}  // namespace sheaf::custom
