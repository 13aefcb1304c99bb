// The message behind a failed status.
#pragma once

#include <sheaf/sheaf.h>

#include <cstddef>
#include <exception>
#include <new>

// Leaves the function with the status of `call`, unless that is SHEAF_OK.
#define SHEAF_TRY(call)                                   \
  do {                                                    \
    const sheaf_status_t sheaf_status_ = (call);          \
    if (__builtin_expect(sheaf_status_ != SHEAF_OK, 0)) { \
      return sheaf_status_;                               \
    }                                                     \
  } while (false)

namespace sheaf {

using Status = sheaf_status_t;

constexpr size_t kMessageBytes = 768;

// Records this thread's message, and returns `status`. It never allocates.
[[gnu::cold, gnu::format(printf, 2, 3)]] Status fail(Status status, const char* format, ...);

// This thread's message, of kMessageBytes. A GPU module gets it from the library.
char* message_buffer();

// Turns an exception into a status. A cancelled thread's unwinding is let through.
template <class Body>
Status guarded(Body body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return fail(SHEAF_ERR_NO_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return fail(SHEAF_ERR_NO_MEMORY, "the system refused a resource: %s", error.what());
  }
}

// A failure kept so that it can be reported again, on any thread.
class KeptFailure {
 public:
  // Keeps `status` with this thread's message.
  void keep(Status status);
  Status report() const { return status_ == SHEAF_OK ? SHEAF_OK : fail(status_, "%s", message_); }

 private:
  Status status_ = SHEAF_OK;
  char message_[kMessageBytes] = "";
};

}  // namespace sheaf
