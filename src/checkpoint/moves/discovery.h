// Which ranks' names each rank answers for.
#pragma once

#include "names.h"

namespace sheaf::checkpoint {

struct FoundNames {
  int rank;
  Names names;
  bool has_data;  // false if links lead its data's name to what another rank answers for
};

// Collective. This rank's own, and then those of other ranks under which its node has something
// that theirs does not. Of the ranks of a machine that see the same files, only one gets them.
std::vector<FoundNames> discover(const Comm& job, const Comm& machine, const Naming& naming,
                                 const Names& own);

}  // namespace sheaf::checkpoint
