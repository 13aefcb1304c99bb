#include "host.h"

#include <dlfcn.h>

#include <cstring>
#include <stdexcept>

namespace sheaf::open_mpi {
namespace {

constexpr const char* kKnownReleases[] = {"Open MPI v4.1.", "Open MPI v5.0."};

void check_release(const void* get_version) {
  char text[8192] = "";
  int length = 0;
  reinterpret_cast<int (*)(char*, int*)>(const_cast<void*>(get_version))(text, &length);
  const std::string release(text, std::strcspn(text, ",\n"));
  for (const char* known : kKnownReleases) {
    if (release.rfind(known, 0) == 0) return;
  }
  throw std::runtime_error("this is " + release + ", and Sheaf knows 4.1 and 5.0");
}

}  // namespace

// A program may hold its own copy of a handle, which is then the real one. And Python loads the
// library privately, where only a handle of the library reaches it.
void* Host::find(const std::string& symbol) const {
  void* found = dlsym(RTLD_DEFAULT, symbol.c_str());
  return found != nullptr || library_ == nullptr ? found : dlsym(library_, symbol.c_str());
}

template <class T>
const T* Host::require(const char* symbol) const {
  if (const void* found = find(symbol)) return static_cast<const T*>(found);
  throw std::runtime_error(std::string("this Open MPI does not export ") + symbol);
}

Host::Host()
    : library_(dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD)),
      module_class_(require<Class>("ompi_op_base_module_t_class")),
      slot_by_id_(require<int>("ompi_op_ddt_map")),
      scalar_(require<Handler>("ompi_op_base_functions")),
      id_offset_(require<Class>("opal_datatype_t_class")->instance_bytes),
      slots_((module_class_->instance_bytes - offsetof(Module, handlers)) / (2 * sizeof(Handler))) {
  check_release(require<void>("PMPI_Get_library_version"));
  if (require<Class>("opal_object_t_class")->instance_bytes != sizeof(Object)) {
    throw std::runtime_error("this is a debug build of Open MPI, whose layout Sheaf does not know");
  }
  const size_t operator_bytes = offsetof(Operator, handlers) + 4 * slots_ * sizeof(Handler);
  if (slots_ > kMaxSlots || require<Class>("ompi_op_t_class")->instance_bytes != operator_bytes) {
    throw std::runtime_error("this build of Open MPI has a layout that Sheaf does not know");
  }
}

bool Host::is_operator(const Operator* op, const std::string& name) const {
  return op == find("ompi_mpi_" + name);
}

const Datatype* Host::find_datatype(const std::string& name) const {
  return static_cast<const Datatype*>(find("ompi_mpi_" + name));
}

size_t Host::bytes_of(const std::string& datatype) const {
  const Datatype* type = find_datatype(datatype);
  return type != nullptr ? type->bytes : 0;
}

int Host::slot_of(const std::string& datatype) const {
  if (bytes_of(datatype) == 0) return -1;
  int32_t id = 0;
  std::memcpy(&id, reinterpret_cast<const char*>(find_datatype(datatype)) + id_offset_, sizeof id);
  const int slot = slot_by_id_[id];
  return slot < static_cast<int>(slots_) ? slot : -1;
}

}  // namespace sheaf::open_mpi
