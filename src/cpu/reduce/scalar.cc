// For processors with no SIMD that we use, and for tasks shorter than a vector.
#include <sheaf/kernel/scalar.h>

#include <cstring>

#include "cpu/reduce/kernels.h"

namespace sheaf::cpu {
namespace {

struct HostMemory {
  template <class T>
  static T read(const uint8_t* address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
  }
  template <class T>
  static void write(uint8_t* address, const T& value) {
    std::memcpy(address, &value, sizeof value);
  }
};

template <class R, class Sources>
void fold_elements(const Fold& fold, const Sources& sources, size_t start, Traffic) {
  for (size_t offset = start; offset < fold.bytes; offset += sizeof(typename R::Element)) {
    kernel::scalar::fold_element<R, HostMemory>(fold, sources, offset);
  }
}

template <class Sources, class... Rs>
const KernelTable<Sources>& table(kernel::List<Rs...>) {
  static constexpr KernelTable<Sources> kTable = {&fold_elements<Rs, Sources>...};
  return kTable;
}

}  // namespace

const KernelTable<Listed>& scalar_kernels(Listed) { return table<Listed>(kernel::Reductions{}); }
const KernelTable<Strided>& scalar_kernels(Strided) { return table<Strided>(kernel::Reductions{}); }

}  // namespace sheaf::cpu
