// A table with no lock, so that threads do not queue for it and a child of fork can use it.
#include "core/custom.h"

#include "core/cancellation.h"

namespace sheaf::custom {
namespace {

// An `op` is its slot, and above that the slot's generation, so that a released one stays unknown.
constexpr unsigned kSlotBits = 12;
constexpr uint32_t kSlots = 1 << kSlotBits;
constexpr unsigned kFirstOp = 1 << 16;
constexpr unsigned kEndOfOps = 1 << 30;
static_assert(kSlots == SHEAF_MAX_CUSTOM_OPS);

// A slot's state is 0 while it is free. Otherwise its low half counts holders, of which the
// registration is one, and its high half is the `op` for as long as that is registered.
struct Slot {
  alignas(64) std::atomic<uint64_t> state;
  unsigned last_op;
  std::atomic<uint64_t> ready_devices[kBackends];
  Operator description;
};

Slot slots[kSlots];  // a page is not resident until it is used

Slot& slot_of(uint32_t reduction) { return slots[reduction - kFirstCustomReduction]; }

// Adds `change` to the state, if `op` is registered.
bool change_state(unsigned op, uint64_t change) {
  std::atomic<uint64_t>& state = slots[op % kSlots].state;
  uint64_t seen = state.load(std::memory_order_relaxed);
  do {
    if (op < kFirstOp || seen >> 32 != op) return false;
  } while (!state.compare_exchange_weak(seen, seen + change, std::memory_order_acquire));
  return true;
}

}  // namespace

Pin::~Pin() {
  if (reduction_ != 0) release(reduction_);
}

bool Pin::acquire(unsigned op) {
  if (!change_state(op, 1)) return false;
  reduction_ = kFirstCustomReduction + op % kSlots;
  return true;
}

const Operator& Pin::get() const { return of(reduction_); }

std::atomic<uint64_t>& Pin::ready_devices(unsigned backend) const {
  return slot_of(reduction_).ready_devices[backend];
}

Status add(const Operator& description, unsigned* op) {
  for (uint32_t index = 0; index < kSlots; ++index) {
    Slot& slot = slots[index];
    uint64_t free = 0;
    if (slot.state.load(std::memory_order_relaxed) != 0 ||
        !slot.state.compare_exchange_strong(free, 1, std::memory_order_acquire)) {
      continue;
    }
    const bool starts_over = slot.last_op == 0 || slot.last_op + kSlots >= kEndOfOps;
    *op = slot.last_op = starts_over ? kFirstOp + index : slot.last_op + kSlots;
    slot.description = description;
    for (std::atomic<uint64_t>& devices : slot.ready_devices) devices = 0;
    slot.state.store(uint64_t{*op} << 32 | 1, std::memory_order_release);  // for `change_state`
    return SHEAF_OK;
  }
  return fail(SHEAF_ERR_NO_MEMORY, "%u operators are registered or in use, which is the most",
              kSlots);
}

bool remove(unsigned op) {
  if (!change_state(op, 0 - (uint64_t{op} << 32))) return false;
  release(kFirstCustomReduction + op % kSlots);
  return true;
}

const Operator& of(uint32_t reduction) { return slot_of(reduction).description; }

void retain(uint32_t reduction) {
  slot_of(reduction).state.fetch_add(1, std::memory_order_relaxed);
}

// The slot is free as soon as the count is 0, so the callback is read before that.
void release(uint32_t reduction) {
  Slot& slot = slot_of(reduction);
  const auto released = slot.description.released;
  void* context = slot.description.context;
  const bool was_last = slot.state.fetch_sub(1, std::memory_order_acq_rel) == 1;
  if (!was_last || released == nullptr) return;
  const NoCancellation no_cancellation;  // this may be within a destructor
  released(context);
}

}  // namespace sheaf::custom
