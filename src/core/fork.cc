#include "core/fork.h"

#include <pthread.h>

#include <cstdint>
#include <iterator>

namespace sheaf {

unsigned process_generation = 1;
ForkMutex executors_mutex;
ForkMutex group_setup_mutex;
ForkMutex trace_file_mutex;

namespace {

ForkMutex striped_mutexes[17];

void for_each_mutex(void (*action)(ForkMutex&)) {
  action(executors_mutex);
  action(group_setup_mutex);
  action(trace_file_mutex);
  for (ForkMutex& mutex : striped_mutexes) action(mutex);
}

void before_fork() {
  for_each_mutex([](ForkMutex& mutex) { mutex.lock(); });
}

void in_parent() {
  for_each_mutex([](ForkMutex& mutex) { mutex.unlock(); });
}

void in_child() {
  ++process_generation;
  for_each_mutex([](ForkMutex& mutex) {
    if (mutex.in_child != nullptr) mutex.in_child();
    mutex.unlock();
  });
}

// The priority puts this before a program's own constructors, where it links libsheaf.a.
[[gnu::constructor(101)]] void watch_for_fork() {
  pthread_atfork(before_fork, in_parent, in_child);
}

}  // namespace

ForkMutex& mutex_for(const void* object) {
  return striped_mutexes[reinterpret_cast<uintptr_t>(object) % std::size(striped_mutexes)];
}

}  // namespace sheaf
