// What sheaf_checkpoint does. Each is collective, and throws the same failure on every rank.
#pragma once

#include "job.h"

namespace sheaf::checkpoint {

void protect(const Job& job);
void restore(const Job& job);
// Gives SHEAF_OK, SHEAF_ERR_CORRUPT or SHEAF_ERR_UNRECOVERABLE.
sheaf_status_t verify(const Job& job);

}  // namespace sheaf::checkpoint
