#include "core/error.h"

#include <cstdarg>
#include <cstdio>
#include <cstring>

namespace sheaf {

Status fail(Status status, const char* format, ...) {
  char message[kMessageBytes];  // an argument may be the message that this one replaces
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  std::memcpy(message_buffer(), message, std::strlen(message) + 1);
  return status;
}

void KeptFailure::keep(Status status) {
  status_ = status;
  if (status != SHEAF_OK) std::memcpy(message_, message_buffer(), sizeof message_);
}

}  // namespace sheaf
