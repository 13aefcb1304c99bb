// The files of one rank.
#pragma once

#include <array>

#include "files.h"

namespace sheaf::checkpoint {

struct Names {
  // Collective. Throws if the pattern gives two ranks of one machine the same file.
  Names(const mpi::Comm& job, const std::string& pattern);

  std::array<Path, 3> unfinished() const { return {new_parity, rebuilt_data, rebuilt_parity}; }

  Path data;
  Path parity;
  Path new_parity;  // whole or not, from a protect that has not finished
  Path rebuilt_data;
  Path rebuilt_parity;
};

}  // namespace sheaf::checkpoint
