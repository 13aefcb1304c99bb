#include "gpu/runtime/mapped.h"

#include <cstring>
#include <mutex>
#include <utility>

#include "gpu/runtime/runtime.h"

namespace sheaf::gpu {

struct MappedBlock::Node {
  void* memory;
  size_t bytes;
  Node* next;
};

namespace {

std::mutex spares_mutex;
MappedBlock::Node* spares = nullptr;

MappedBlock::Node* claim_spare(size_t bytes) {
  const std::lock_guard<std::mutex> lock(spares_mutex);
  for (MappedBlock::Node** link = &spares; *link != nullptr; link = &(*link)->next) {
    if ((*link)->bytes == bytes) return std::exchange(*link, (*link)->next);
  }
  return nullptr;
}

}  // namespace

Status MappedBlock::allocate(size_t bytes) {
  node_ = claim_spare(bytes);
  if (node_ != nullptr) return SHEAF_OK;
  auto node = std::make_unique<Node>(Node{nullptr, bytes, nullptr});
  SHEAF_TRY(check(vendor::allocate_mapped(&node->memory, bytes), "allocation of mapped memory"));
  std::memset(node->memory, 0, bytes);
  node_ = node.release();
  return SHEAF_OK;
}

void* MappedBlock::get() const { return node_->memory; }

MappedBlock::~MappedBlock() {
  if (node_ == nullptr) return;
  const std::lock_guard<std::mutex> lock(spares_mutex);
  node_->next = std::exchange(spares, node_);
}

}  // namespace sheaf::gpu
