// The folders that hold a rank's files and parity, without being part of them.
#pragma once

#include "staging.h"

namespace sheaf::checkpoint {

// Makes those that are missing, as they were. Narrows those that hold the files, if they allow more
// than they did. Returns whether any other now lets through a user whom it used to stop.
bool make_ways(const Path& root, const SharedManifest& manifest, Narrowings* narrowings);

// Makes a way of a set if it is missing, or if it is a link whose target is.
void make_way(Tree& tree, size_t index, Narrowings* narrowings);

// Makes what is missing of that folder's path, for its owner alone.
void make_private_folders(const Path& folder);

// For a folder that exists, and is about to get entries. It is left no wider than it is or than it
// was, if it is this user's. One with no file in it has been made again, and so gets its group and
// ACL back.
void narrow_folder(const Descriptor& folder, const Access& listed, const Path& path,
                   Narrowings* narrowings);

}  // namespace sheaf::checkpoint
