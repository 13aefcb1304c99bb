#include "host.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>

namespace sheaf::ucc {
namespace {

// test/ucc/releases.test runs the CPU component under each of these.
constexpr unsigned kMinMinor = 3;
constexpr unsigned kMaxMinor = 8;

// The handle is kept, so that the symbol outlives whatever UCC unloads.
void* find_loaded(const std::string& library, const std::string& symbol) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? dlsym(handle, symbol.c_str()) : nullptr;
}

// UCC loads all of its components from one folder, in the order of their names.
const Component* find_neighbour(const std::string& name) {
  Dl_info self{};
  if (dladdr(&kMinMinor, &self) == 0) return nullptr;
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

// A word of flags, and then the Calls. Stock's CPU component has no events.
constexpr char kKnownShape[] = "0ccc0000cccccccc";
constexpr size_t kCallsPosition = 1;

}  // namespace

const char* lay_out(const Calls& calls, Component* component) {
  const Component* stock = find_neighbour("cpu");
  // To refuse, `init` must be where UCC looks. With nothing to go by, that is either first word.
  const std::string shape = stock != nullptr ? shape_of(*stock) : "cc";
  if (shape.rfind(kKnownShape, 0) == 0) {
    std::memcpy(component->tail + kCallsPosition, &calls, sizeof calls);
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
  if (major == 1 && minor >= kMinMinor && minor <= kMaxMinor) return "";
  using std::to_string;
  return "this is UCC " + to_string(major) + "." + to_string(minor) + ", and Sheaf knows 1." +
         to_string(kMinMinor) + " to 1." + to_string(kMaxMinor);
}

const ExecutorCalls* find_stock(const char* name) {
  const Component* stock = find_neighbour(name);
  if (stock == nullptr || stock->users == 0) return nullptr;
  return &reinterpret_cast<const Calls*>(stock->tail + kCallsPosition)->executor;
}

}  // namespace sheaf::ucc
