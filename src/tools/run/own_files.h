// Where this copy of Sheaf keeps its libraries, and where sheaf_run may write.
#pragma once

#include "system.h"

namespace sheaf::run {

struct OwnFolders {
  Path library;
  Path ucc;  // the components for UCC, and libsheaf_restore
  Path open_mpi;
  Path isal;
  Path collectives;
};
OwnFolders own_folders();

// Makes a folder if need be, and refuses one that others could use.
void make_private_folder(const Path& folder);
// This user's, among the temporary files.
Path private_folder();

// The file or folder itself, or a link to it if its path has one of those characters.
Path avoiding(const char* characters, const Path& path);

}  // namespace sheaf::run
