#include "rig.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <utility>

#include "support/oracle.h"

namespace sheaf::bench {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kPatternBytes = 1 << 16;

// Floats lie near 1, so that no result is subnormal or infinite, which can change the speed.
std::vector<uint8_t> ordinary_values(sheaf_dtype_t dtype) {
  namespace oracle = test::oracle;
  const sheaf_dtype_t part = oracle::part_of(dtype);
  std::mt19937 random(1);
  std::uniform_real_distribution<double> values(oracle::is_integer(part) ? 1 : 0.75,
                                                oracle::is_integer(part) ? 100 : 1.25);
  std::vector<uint8_t> pattern(kPatternBytes);
  for (size_t at = 0; at < pattern.size(); at += oracle::size_of(part)) {
    oracle::write(part, values(random), &pattern[at]);
  }
  return pattern;
}

}  // namespace

Rig::Rig(sheaf_backend_t backend, const Mode& mode) : backend_(backend), mode_(mode.mode) {
  if (mode_ == SHEAF_MODE_DIRECT) {
    if (!is_gpu()) return;
    driver_ = &test::load_driver(name());
    stream_ = driver_->create_stream();
  }
  sheaf_executor_params_t params{};
  params.size = sizeof params;
  params.backend = backend;
  params.mode = mode_;
  params.workers = mode.workers;
  params.queue_depth = mode.queue_depth;
  params.stream = stream_;
  must(sheaf_executor_create(&params, &executor_));
}

// The stream is left to the end of the process, since destroying it can throw.
Rig::~Rig() {
  sheaf_mem_free(executor_, block_);
  sheaf_executor_destroy(executor_);
}

uint8_t* Rig::reserve(size_t bytes) {
  if (bytes > capacity_) {
    must(sheaf_mem_free(executor_, std::exchange(block_, nullptr)));
    capacity_ = 0;
    must(sheaf_mem_alloc(executor_, bytes + kPage, &block_));
    capacity_ = bytes;
  }
  return static_cast<uint8_t*>(block_) + (0 - reinterpret_cast<uintptr_t>(block_)) % kPage;
}

void Rig::copy(void* dst, const void* src, size_t bytes) const {
  if (is_gpu()) return driver_->copy(stream_, dst, src, bytes);
  std::memcpy(dst, src, bytes);
}

std::string size_name(size_t bytes) {
  if (bytes >= (1 << 20)) return std::to_string(bytes >> 20) + "MiB";
  return bytes >= (1 << 10) ? std::to_string(bytes >> 10) + "KiB" : std::to_string(bytes) + "B";
}

std::string Shape::name() const {
  return std::string(sheaf_dtype_name(dtype)) + "/" + sheaf_op_name(op) + "/" +
         std::to_string(n_sources) + "x" + size_name(bytes);
}

Operands::Operands(Rig& rig, const Shape& shape, size_t gap)
    : rig(rig),
      shape(shape),
      stride(shape.bytes + gap),
      first(rig.reserve((shape.n_sources + 1) * stride)),
      dst(first + shape.n_sources * stride) {
  const size_t total = (shape.n_sources + 1) * stride;
  size_t filled = std::min(total, kPatternBytes);
  must(sheaf_mem_copy(rig.executor(), first, ordinary_values(shape.dtype).data(), filled));
  for (; filled < total; filled *= 2) {
    must(sheaf_mem_copy(rig.executor(), first + filled, first, std::min(filled, total - filled)));
  }
}

Work Operands::listed(const Rig& runner) const {
  std::vector<const void*> list;
  list.reserve(shape.n_sources);
  for (size_t j = 0; j < shape.n_sources; ++j) list.push_back(first + j * stride);
  return repeated([ex = runner.executor(), dst = dst, list, count = shape.count(), shape = shape] {
    must(sheaf_reduce(ex, dst, list.data(), list.size(), count, shape.dtype, shape.op, 1));
  });
}

Work Operands::strided() const {
  return repeated([ex = rig.executor(), self = *this, count = shape.count()] {
    must(sheaf_reduce_strided(ex, self.dst, self.first, self.first + self.stride,
                              self.shape.n_sources - 1, self.stride, count, self.shape.dtype,
                              self.shape.op, 1));
  });
}

Work Operands::copy() const {
  const size_t half = (shape.n_sources + 1) * shape.bytes / 2;
  return repeated([self = *this, half] { self.rig.copy(self.first + half, self.first, half); });
}

void check_same_result(const Operands& operands, const std::vector<Work>& contenders) {
  namespace oracle = test::oracle;
  sheaf_executor_t* ex = operands.rig.executor();
  const size_t bytes = std::min<size_t>(operands.shape.bytes, 1 << 16);
  uint8_t* end = operands.dst + operands.shape.bytes - bytes;
  std::vector<std::vector<uint8_t>> results;
  for (const Work& work : contenders) {
    std::vector<uint8_t>& result = results.emplace_back(bytes, 0x3C);
    must(sheaf_mem_copy(ex, end, result.data(), bytes));
    work(1);
    must(sheaf_mem_copy(ex, result.data(), end, bytes));
  }
  // UCC truncates narrow floats or rounds them at each step, and its compiler may fuse products.
  const sheaf_dtype_t part = oracle::part_of(operands.shape.dtype);
  const bool is_narrow = !oracle::is_integer(part) && oracle::size_of(part) == 2;
  const double allowed = is_narrow ? 1.0 / 64 : part != operands.shape.dtype ? 1e-4 : 0;
  for (size_t at = 0; at < bytes; at += oracle::size_of(part)) {
    const double ours = oracle::read(part, &results[0][at]);
    if (std::abs(oracle::read(part, &results[1][at]) - ours) <= allowed * (std::abs(ours) + 1))
      continue;
    throw std::runtime_error("the peer's result differs at byte " + std::to_string(at));
  }
}

}  // namespace sheaf::bench
