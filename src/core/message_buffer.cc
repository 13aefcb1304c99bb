// Apart from error.cc, which the GPU modules link too: they use the library's buffer.
#include "core/error.h"

namespace sheaf {

char* message_buffer() {
  thread_local char message[kMessageBytes] = "";
  return message;
}

}  // namespace sheaf
