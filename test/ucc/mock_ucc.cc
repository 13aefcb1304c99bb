#include "ucc/mock_ucc.h"

#include <sheaf/sheaf.h>

#include <cstring>
#include <initializer_list>

#include "plugins/ucc/layout.h"

// Components go by these symbols' sizes, to which clang's ASan would add its red zones.
#if defined(__clang__)
#define EXACTLY_SIZED __attribute__((no_sanitize("address")))
#else
#define EXACTLY_SIZED
#endif

extern "C" {
SHEAF_API EXACTLY_SIZED uintptr_t ucc_ec_cpu[64];
SHEAF_API EXACTLY_SIZED uintptr_t ucc_ec_cuda[64];
SHEAF_API EXACTLY_SIZED uintptr_t ucc_ec_rocm[64];
}

namespace mock_ucc {
namespace {

using namespace sheaf::ucc;

unsigned release[2];

struct SlowTask : Task {
  mutable int tests = 0;
};

template <class Object, class Base>
Status make(Base** object) {
  *object = new Object{};
  ++live_objects;
  return kOk;
}

template <class Object, class Base>
Status drop(Base* object) {
  delete static_cast<Object*>(object);
  --live_objects;
  return kOk;
}

Status post(Executor*, const TaskArguments* arguments, Task** task) {
  if (arguments->kind == kReduceStrided && arguments->strided.type == 32) return kNotSupported;
  ++tasks_taken;
  return make<SlowTask>(task);
}

Status hold(Executor*, void* stream) {
  held_stream = stream;
  return kOk;
}

const Calls kCalls = {
    [](const void*) { return kOk; },
    [](Attributes*) { return kOk; },
    [] { return kOk; },
    {},
    {[](const ExecutorParams*, Executor** executor) { return make<Executor>(executor); },
     [](const Executor*) { return kOk; }, hold,
     [](Executor* executor) { return hold(executor, nullptr); }, drop<Executor>, post,
     [](const Task* task) {
       return ++static_cast<const SlowTask*>(task)->tests < 2 ? kInProgress : kOk;
     },
     drop<SlowTask>}};

}  // namespace

std::atomic<int> tasks_taken;
std::atomic<int> live_objects;
std::atomic<void*> held_stream;

void reset(size_t init_offset, unsigned major, unsigned minor) {
  release[0] = major;
  release[1] = minor;
  tasks_taken = 0;
  for (uintptr_t* component : {ucc_ec_cpu, ucc_ec_cuda, ucc_ec_rocm}) {
    std::memset(component, 0, sizeof ucc_ec_cpu);
    component[4] = 1;  // it has a user
    std::memcpy(component + init_offset / 8, &kCalls, sizeof kCalls);
  }
}

}  // namespace mock_ucc

extern "C" SHEAF_API void ucc_get_version(unsigned* major, unsigned* minor, unsigned* patch) {
  *major = mock_ucc::release[0];
  *minor = mock_ucc::release[1];
  *patch = 0;
}
