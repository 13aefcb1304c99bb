// How the files on a disk differ from a manifest, and the changes that make them match. A failure
// is thrown. What the manifest does not list is never touched.
#pragma once

#include "staging.h"

namespace sheaf::checkpoint {

struct Differences {
  // A file of the right size counts as sound unless `reads_files`.
  Differences(Tree& tree, bool reads_files);

  std::vector<bool> is_missing;  // by entry
  // The entries of this user's that allow more than was listed, and have no name elsewhere.
  std::vector<size_t> widened;
};

// Takes away the permissions that were not listed. Returns whether it had any.
bool narrow(Tree& tree, size_t index);

// A number for each entry's path. Those of sets can be compared between the ranks of a node.
std::vector<uint64_t> hash_paths(const Tree& tree);
// Something in a listed folder that is not among those sorted hashes. Empty if there is none.
Path find_first_addition(Tree& tree, const std::vector<uint64_t>& listed);

// Moves in what was staged. What is in the way goes to the same place under `aside`, which is made
// only then, and lends no more than its own permissions to what replaces it.
void put_in_place(const Plan& plan, const Path& staged, const Path& aside, Narrowings* narrowings);

// Removes what is still as the manifest lists it, and the folders that this leaves empty, but for
// the paths among those sorted hashes.
void prune(const Path& root, const SharedManifest& manifest,
           const std::vector<uint64_t>& spared = {});

// Moves whatever still has the names of its files to the same place under `aside`.
void set_aside(const Path& root, const SharedManifest& manifest,
               const std::vector<uint64_t>& spared, const Path& aside);

}  // namespace sheaf::checkpoint
