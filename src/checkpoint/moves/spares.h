// What a restore clears away once every rank has a whole copy of its own, and what it keeps.
// Each function adds lines for the user to `notes`.
#pragma once

#include "examined.h"

namespace sheaf::checkpoint {

// Removes the originals of what has moved, but for the paths among the sorted hashes `spared`. The
// damaged files of a set go under `aside`, where no application will take them for sound.
void remove_originals(const Examined& found, const Site& site, bool keeps_data,
                      const std::vector<uint64_t>& spared, const Path& aside,
                      std::vector<std::string>* notes);

// Removes the copies that an earlier restore has left. Whatever no rank has is kept.
void remove_sent(const Examined& found, const Site& site, std::vector<std::string>* notes);

// Before that name is used. Another run may need this parity, and finds it under its new name.
void keep_if_of_other_run(const Examined& found, const Site& site, const FoundParity& parity,
                          std::vector<std::string>* notes);

void remove_if_there(const Path& file);

}  // namespace sheaf::checkpoint
