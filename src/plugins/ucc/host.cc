#include "host.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>

namespace sheaf::ucc {
namespace {

constexpr unsigned kOldestMinor = 3;
constexpr unsigned kNewestMinor = 10;

// The handle is kept, so that the symbol outlives whatever UCC unloads.
void* find_loaded(const std::string& library, const std::string& symbol) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? dlsym(handle, symbol.c_str()) : nullptr;
}

// UCC loads all of its components from one folder, in the order of their names.
const Component* find_neighbour(const std::string& name) {
  Dl_info self{};
  if (dladdr(&kOldestMinor, &self) == 0) return nullptr;
  std::string folder = self.dli_fname;
  folder.erase(folder.rfind('/') + 1);
  return static_cast<const Component*>(
      find_loaded(folder + "libucc_ec_" + name + ".so", "ucc_ec_" + name));
}

// A letter for each word of the tail: 'c' is an address in the component's own library, '0' is
// zero or a byte of flags, and '?' is anything else.
std::string shape_of(const Component& component) {
  Dl_info owner{};
  void* symbol = nullptr;
  if (dladdr1(&component, &owner, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr) return "";
  const size_t bytes = std::min<size_t>(static_cast<ElfW(Sym)*>(symbol)->st_size, sizeof component);
  std::string shape;
  for (size_t at = offsetof(Component, tail); at < bytes; at += sizeof(uintptr_t)) {
    const uintptr_t word = component.tail[shape.size()];
    Dl_info target{};
    const bool is_call =
        dladdr(reinterpret_cast<void*>(word), &target) != 0 && target.dli_fbase == owner.dli_fbase;
    shape += is_call ? 'c' : word <= UINT8_MAX ? '0' : '?';
  }
  return shape;
}

// Which word of the tail the Calls start at, or npos. Stock's CPU component has no events.
size_t find_calls(const std::string& shape) {
  const std::string calls = "ccc0000cccccccc";
  if (shape.rfind(calls, 0) == 0) return 0;
  return shape.rfind("0" + calls, 0) == 0 ? 1 : std::string::npos;
}

size_t calls_position = std::string::npos;

}  // namespace

const char* lay_out(const Calls& calls, Component* component) {
  const Component* stock = find_neighbour("cpu");
  // With nothing to go by, `init` goes in both of its known places.
  const std::string shape = stock != nullptr ? shape_of(*stock) : "cc";
  calls_position = find_calls(shape);
  if (calls_position != std::string::npos) {
    std::memcpy(component->tail + calls_position, &calls, sizeof calls);
    return nullptr;
  }
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 'c') component->tail[i] = reinterpret_cast<uintptr_t>(calls.init);
  }
  return stock != nullptr ? "this build of UCC and UCX has a layout that Sheaf does not know"
                          : "UCC has not loaded its own CPU component, which shows its layout";
}

std::string why_release_is_unknown() {
  using GetVersion = void (*)(unsigned*, unsigned*, unsigned*);
  const auto get = reinterpret_cast<GetVersion>(find_loaded("libucc.so.1", "ucc_get_version"));
  if (get == nullptr) return "libucc.so.1 does not tell its release";
  unsigned major = 0, minor = 0, patch = 0;
  get(&major, &minor, &patch);
  if (major == 1 && minor >= kOldestMinor && minor <= kNewestMinor) return "";
  using std::to_string;
  return "this is UCC " + to_string(major) + "." + to_string(minor) + ", and Sheaf knows 1." +
         to_string(kOldestMinor) + " to 1." + to_string(kNewestMinor);
}

const ExecutorCalls* find_stock(const char* name) {
  const Component* stock = find_neighbour(name);
  if (stock == nullptr || stock->users == 0) return nullptr;
  return &reinterpret_cast<const Calls*>(stock->tail + calls_position)->executor;
}

}  // namespace sheaf::ucc
