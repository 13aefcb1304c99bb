// The library's one set of handlers for fork.
#pragma once

#include <cstddef>
#include <mutex>

namespace sheaf {

// One more in each child of fork. State that records it can tell that it is the parent's.
extern unsigned process_generation;

// A mutex that fork waits for, so that no child inherits it locked and its data half changed.
struct alignas(64) ForkMutex : std::mutex {
  void (*in_child)() = nullptr;  // runs under the mutex, and is set under it
};

// Fork locks them in this order.
extern ForkMutex executors_mutex;
extern ForkMutex group_setup_mutex;
extern ForkMutex trace_file_mutex;
// Objects that come and go share a few, so that fork can wait for all. Take none under another.
ForkMutex& mutex_for(const void* object);

}  // namespace sheaf
