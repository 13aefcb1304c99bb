// A back end to measure on, and buffers laid out in its memory.
#pragma once

#include <sheaf/sheaf.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "support/driver.h"

namespace sheaf::bench {

// Throws the library's message on failure.
inline void must(sheaf_status_t status) {
  if (status != SHEAF_OK) throw std::runtime_error(sheaf_last_error());
}

struct Mode {
  sheaf_mode_t mode = SHEAF_MODE_DIRECT;
  unsigned workers = 0;
  unsigned queue_depth = 0;
};

// A direct one has the NULL executor on the CPU, and a stream of its own on a GPU.
class Rig {
 public:
  explicit Rig(sheaf_backend_t backend, const Mode& mode = {});
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  sheaf_executor_t* executor() const { return executor_; }
  void* stream() const { return stream_; }
  sheaf_backend_t backend() const { return backend_; }
  bool is_gpu() const { return backend_ != SHEAF_CPU; }
  const char* mode_name() const { return std::array{"direct", "thread", "persistent"}[mode_]; }
  const char* name() const { return sheaf_backend_name(backend_); }

  // Page-aligned memory, which the next call takes back.
  uint8_t* reserve(size_t bytes);
  // memcpy, or the vendor's device-to-device copy, which is not waited for. For a direct rig.
  void copy(void* dst, const void* src, size_t bytes) const;

 private:
  sheaf_backend_t backend_;
  sheaf_mode_t mode_;
  const test::Driver* driver_ = nullptr;
  void* stream_ = nullptr;
  sheaf_executor_t* executor_ = nullptr;
  void* block_ = nullptr;
  size_t capacity_ = 0;
};

std::string size_name(size_t bytes);

struct Shape {
  std::string name() const;
  size_t count() const { return bytes / sheaf_dtype_size(dtype); }
  double bytes_moved() const { return static_cast<double>((n_sources + 1) * bytes); }

  sheaf_dtype_t dtype;
  sheaf_op_t op;
  size_t n_sources;
  size_t bytes;  // of each source
};

// Between buffers, so that they do not all fall in the same cache sets.
constexpr size_t kGap = 320;

// Something to time. It runs, or on a GPU posts, the work that many times.
using Work = std::function<void(size_t times)>;

template <class Once>
Work repeated(const Once& once) {
  return [once](size_t times) {
    for (size_t i = 0; i < times; ++i) once();
  };
}

// The sources, then the destination, in one block at a stride of their size plus `gap`.
struct Operands {
  // Fills the sources with ordinary values. Operands of one rig share memory.
  Operands(Rig& rig, const Shape& shape, size_t gap);

  Work listed() const { return listed(rig); }
  Work listed(const Rig& runner) const;  // on another rig of the same back end
  Work strided() const;
  // Moves as many bytes as the reduction, over as much memory.
  Work copy() const;

  const Rig& rig;
  Shape shape;
  size_t stride;
  uint8_t* first;
  uint8_t* dst;
};

// A peer that does no work, or other work, would make any ratio meaningless. It throws then.
void check_same_result(const Operands& operands, const std::vector<Work>& contenders);

}  // namespace sheaf::bench
