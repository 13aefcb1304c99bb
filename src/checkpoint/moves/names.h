// The files of one rank.
#pragma once

#include "checkpoint/files/manifest.h"
#include "checkpoint/files/paths.h"

namespace sheaf::checkpoint {

// What the user has named: each rank's file or folder, or a set. `%r` is the rank in both.
struct Naming {
  std::string pattern;
  bool is_set;
};

// Suffixes that end in a number from 1.
constexpr char kReplaced[] = ".replaced-";
// Whole copies that a restore has made, which count until they have taken their places.
constexpr char kSentData[] = ".sheaf-data-sent-";  // after a work stem
constexpr char kSentParity[] = ".sheaf-sent-";     // after the stem

struct Names {
  Names(const Naming& naming, int rank);

  // Where the manifest's root belongs.
  Path home_of(const Manifest& manifest) const;
  // Temporary names for data are made from this, which lies on the data's mount.
  Path work_stem(const Manifest& manifest) const;
  // And the names of what a restore has replaced, which the ranks of a set share.
  Path aside_stem(const Manifest& manifest) const;
  // For another run's parity that was in a restore's way.
  Path kept_parity(int number) const;
  std::vector<Path> sent_parities() const;
  std::vector<Path> kept_parities() const;

  // Throws if a restore could not use these names.
  void require_usable() const;

  Path set;     // the set's name, if there is one
  Path stem;    // the rank's file or folder, or the set's name with the rank
  Path target;  // the same with its links followed, which is what a restore replaces
  Path parity;
  Path new_parity;   // whole or not, from a protect that has not finished
  Path parity_part;  // that a restore is writing
};

Path data_part(const Path& work_stem);
Path numbered(const Path& path, const char* suffix, int number);
// Those that exist, from 1 until the first gap.
std::vector<Path> all_numbered(const Path& path, const char* suffix);
Path first_free(const Path& path, const char* suffix);

// Collective. Throws if the pattern gives two ranks of one machine the same file.
Names own_names(const Comm& job, const Naming& naming);

}  // namespace sheaf::checkpoint
