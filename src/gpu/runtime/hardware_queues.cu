#include "gpu/runtime/hardware_queues.h"

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

namespace sheaf::gpu {
namespace {

// One for Sheaf, and one for a stream that waits for a gated one, as a framework's main one does.
constexpr size_t kSpareQueues = 2;

struct Claims {
  std::mutex mutex;
  std::map<int, std::map<StreamKey, size_t>> closed_gates;  // by device and stream
};

// Never destroyed, since an exit handler may still destroy a gate.
Claims& claims() {
  static Claims* const instance = new Claims;
  return *instance;
}

struct QueueCount {
  size_t queues;
  const char* source;  // for a message
};

// As NVIDIA documents it.
QueueCount count_queues(int device) {
  const char* setting = secure_getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  const long wanted = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  if (wanted >= 1) return {wanted < 32 ? static_cast<size_t>(wanted) : 32, "as set"};
  return vendor::is_mps_client(device) ? QueueCount{2, "under MPS"} : QueueCount{8, "by default"};
}

Status refuse_own_priority(NativeStream stream) {
  int own = 0;
  int given = 0;
  SHEAF_TRY(own_priority(true, &own));
  SHEAF_TRY(SHEAF_RUNTIME(StreamGetPriority, stream, &given));
  if (given != own) return SHEAF_OK;
  return fail(SHEAF_ERR_UNSUPPORTED,
              "stream has the lowest priority, whose hardware queues run Sheaf's tasks, so a gate "
              "on it might stop them; use a stream of another priority");
}

}  // namespace

// Where each priority has queues of its own, frameworks fill those of the normal and the highest.
Status own_priority(bool is_urgent, int* priority) {
  int lowest = 0;
  int highest = 0;
  SHEAF_TRY(SHEAF_RUNTIME(DeviceGetStreamPriorityRange, &lowest, &highest));
  *priority = is_urgent && !vendor::has_queues_by_priority() ? highest : lowest;
  return SHEAF_OK;
}

Status QueueClaim::acquire(int device, NativeStream stream) {
  if (vendor::has_queues_by_priority()) return refuse_own_priority(stream);
  const QueueCount count = count_queues(device);
  const std::lock_guard<std::mutex> lock(claims().mutex);
  auto& gates = claims().closed_gates[device];
  const StreamKey key{stream, thread_of(stream)};
  const size_t needed = gates.size() + 1 - gates.count(key) + kSpareQueues;
  if (count.queues < needed) {
    return fail(SHEAF_ERR_UNSUPPORTED,
                "the number of hardware queues is %zu %s, so a gate might stop Sheaf's own tasks; "
                "with %zu other streams gated, CUDA_DEVICE_MAX_CONNECTIONS must be at least %zu",
                count.queues, count.source, needed - kSpareQueues - 1, needed);
  }
  ++gates[key];
  device_ = device;
  stream_ = key;
  return SHEAF_OK;
}

void QueueClaim::release() {
  const std::lock_guard<std::mutex> lock(claims().mutex);
  if (device_ < 0) return;
  auto& gates = claims().closed_gates[std::exchange(device_, -1)];
  if (--gates[stream_] == 0) gates.erase(stream_);
}

}  // namespace sheaf::gpu
