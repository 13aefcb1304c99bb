// A stand-in for libucc and its own components, for the tests that call our tables directly.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace mock_ucc {

// Where `init` lies in a component, in bytes.
constexpr size_t kBeforeUcx115 = 96;
constexpr size_t kSinceUcx115 = 104;

void reset(size_t init_offset, unsigned major = 1, unsigned minor = 8);

// Stock takes any task but one on 128-bit integers. It writes nothing, and is done at the second
// test.
extern std::atomic<int> tasks_taken;
extern std::atomic<int> live_objects;
extern std::atomic<void*> held_stream;  // from an executor's start to its stop

}  // namespace mock_ucc
#pragma GCC visibility pop
