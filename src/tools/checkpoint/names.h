// The files of one rank.
#pragma once

#include <array>

#include "collective/comm.h"
#include "paths.h"

namespace sheaf::checkpoint {

struct Names {
  Names(const std::string& pattern, int rank);

  std::array<Path, 3> unfinished() const { return {new_parity, rebuilt_data, rebuilt_parity}; }

  // Throws if a restore could not use these names.
  void require_usable() const;

  Path data;
  Path target;  // the same with its links followed, which is what a restore replaces
  Path parity;
  Path new_parity;  // whole or not, from a protect that has not finished
  Path rebuilt_data;
  Path rebuilt_parity;
};

bool has_rank_in(const std::string& pattern);
// Collective. Throws if the pattern gives two ranks of one machine the same file.
Names own_names(const mpi::Comm& job, const std::string& pattern);

// On one machine, it is the same for every path to one file, even if that does not exist yet.
uint64_t identity_of(const Path& path);

// Suffixes that end in a number from 1.
constexpr char kReplaced[] = ".replaced-";
// What a restore has copied to its owner, and will remove once every rank has its own in place.
constexpr char kSentData[] = ".sheaf-data-sent-";  // after Names::target
constexpr char kSentParity[] = ".sheaf-sent-";     // after Names::data

Path numbered(const Path& path, const char* suffix, int number);
Path first_free(const Path& path, const char* suffix);

}  // namespace sheaf::checkpoint
