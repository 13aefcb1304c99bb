// What a set's patterns match on one node, and which of its ranks protects each file.
#pragma once

#include "scan.h"

namespace sheaf::checkpoint {

// For %r, and for %01r to %09r.
std::string put_rank_in(const std::string& pattern, int rank);

// The patterns of a node's ranks. What only one rank's pattern matches is that rank's own.
class Patterns {
 public:
  // `number` is the pattern's place on the command line. Its %r has been filled in.
  void add(const std::string& pattern, const Path& folder, size_t number, int rank);
  // Sets `has_match` for the number of each pattern that has one.
  Selection match(std::vector<char>* has_match) const;

 private:
  struct Use {
    std::vector<size_t> numbers;
    int rank;
  };
  std::map<std::string, Use> uses_;
};

// Gives each entry that has no rank one of `n_ranks`, so that they have about as many bytes each.
std::vector<int> divide(const Manifest& listing, std::vector<int> ranks, size_t n_ranks);
// By entry: a rank's own, the folders that hold those, and every way.
std::vector<bool> share_of(const Manifest& listing, const std::vector<int>& ranks, int rank);

}  // namespace sheaf::checkpoint
