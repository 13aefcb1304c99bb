// What a rank has sent to its owner. It is renamed before any rank puts a copy in place, and
// removed after all have, so that the original can be found at every moment.
#pragma once

#include "examined.h"

namespace sheaf::checkpoint {

// Frees the names under which a site has what has moved.
void mark_as_sent(const Examined& found, Site* site);

// With what an earlier restore has left. Whatever no rank has a copy of is kept, and noted.
void discard_sent(const Site& site, std::vector<std::string>* notes);

}  // namespace sheaf::checkpoint
