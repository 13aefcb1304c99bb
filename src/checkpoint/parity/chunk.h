// A buffer to read a file into, a part at a time.
#pragma once

#include <cstddef>
#include <vector>

namespace sheaf::checkpoint {

// It starts on a page. A large block from malloc starts 16 bytes into one, and on AMD's Zen 3 the
// kernel copies to such an address at a quarter of the speed.
class Chunk {
 public:
  explicit Chunk(size_t bytes = 0) : pages_((bytes + sizeof(Page) - 1) / sizeof(Page)) {}

  bool empty() const { return pages_.empty(); }
  void* data() { return pages_.data(); }

 private:
  struct alignas(4096) Page {
    char bytes[4096];
  };
  std::vector<Page> pages_;
};

}  // namespace sheaf::checkpoint
