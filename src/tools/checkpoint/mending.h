// How a folder differs from its manifest, and the changes that make it match. A failure is thrown.
//
// What the manifest does not list is never touched.
#pragma once

#include "tree.h"

namespace sheaf::checkpoint {

// A difference that the manifest alone can put right: in a folder, a link, an empty file, or
// permissions. Empty if there is none.
std::string describe_first_blemish(const Path& root, const SharedManifest& manifest);
// Something that the manifest does not list. Empty if there is none.
Path find_first_addition(const Path& root, const SharedManifest& manifest);

// Puts blemishes right, and moves in the files under `rebuilt`, if that is given. What is in the
// way goes to the same place under `aside`, which is made only then; a new tree needs none. It
// syncs all of that.
void mend(const Path& root, const SharedManifest& manifest, const Path& rebuilt, const Path& aside);

// Removes just what is still as the manifest lists it, and the folders that this leaves empty.
void prune(const Path& root, const SharedManifest& manifest);

}  // namespace sheaf::checkpoint
