#include "gpu/runtime/stream_pool.h"

#include <list>
#include <mutex>

#include "gpu/runtime/hardware_queues.h"

namespace sheaf::gpu {
namespace {

struct Entry {
  int device;
  StreamUse use;
  NativeStream stream;
  bool is_taken;
};

struct Pool {
  std::mutex mutex;
  std::list<Entry> entries;
};

// Never destroyed, since an exit handler may still destroy an executor.
Pool& pool() {
  static Pool* const instance = new Pool;
  return *instance;
}

NativeStream claim_spare(int device, StreamUse use) {
  const std::lock_guard<std::mutex> lock(pool().mutex);
  for (Entry& entry : pool().entries) {
    if (entry.is_taken || entry.device != device || entry.use != use) continue;
    entry.is_taken = true;
    return entry.stream;
  }
  return nullptr;
}

}  // namespace

void ReturnStream::operator()(NativeStream stream) const {
  const std::lock_guard<std::mutex> lock(pool().mutex);
  for (Entry& entry : pool().entries) {
    if (entry.stream == stream) entry.is_taken = false;
  }
}

Status claim_stream(int device, StreamUse use, PooledStream* stream) {
  stream->reset(claim_spare(device, use));
  if (*stream != nullptr) return SHEAF_OK;

  std::list<Entry> created = {{device, use, nullptr, true}};
  int priority = 0;
  SHEAF_TRY(own_priority(use == StreamUse::kTasks, &priority));
  // Non-blocking, or the default stream would wait for it.
  SHEAF_TRY(SHEAF_RUNTIME(StreamCreateWithPriority, &created.front().stream,
                          SHEAF_GPU(StreamNonBlocking), priority));
  stream->reset(created.front().stream);
  const std::lock_guard<std::mutex> lock(pool().mutex);
  pool().entries.splice(pool().entries.end(), created);
  return SHEAF_OK;
}

Status reserve_streams(int device) {
  PooledStream streams[2][2];
  for (auto& of_executor : streams) {
    SHEAF_TRY(claim_stream(device, StreamUse::kTasks, &of_executor[0]));
    SHEAF_TRY(claim_stream(device, StreamUse::kMemoryCalls, &of_executor[1]));
  }
  return SHEAF_OK;
}

}  // namespace sheaf::gpu
