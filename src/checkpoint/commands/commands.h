// What sheaf_checkpoint does. Each is collective, and throws the same failure on every rank.
#pragma once

#include "job.h"

namespace sheaf::checkpoint {

enum class Verdict { kIntact, kUnprotected, kRepairable, kLost };

void protect(const Job& job);
// Gives one of the first two.
Verdict restore(const Job& job);
Verdict verify(const Job& job);

}  // namespace sheaf::checkpoint
