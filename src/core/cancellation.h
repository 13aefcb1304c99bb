// Keeps pthread_cancel from unwinding code that must finish, such as a destructor that writes or
// waits.
#pragma once

#include <pthread.h>

namespace sheaf {

// A request that comes meanwhile waits for the thread's next cancellation point.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(saved_, &saved_); }

 private:
  int saved_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace sheaf
