#pragma once

#include <cstddef>

namespace sheaf::test {

// Where a buffer lies in an image of device memory.
struct Extent {
  size_t offset;
  size_t bytes;
};

}  // namespace sheaf::test
