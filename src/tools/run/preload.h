#pragma once

#include "system.h"

namespace sheaf::run {

// Makes a command that links those libraries load the overlay's UCC in the place of any other.
void preload_ucc(const Path& overlay, const Libraries& linked);

// Puts that interposer in front of the command's MPI.
void preload_interposer(const Path& interposer, const Libraries& linked);

// The command's children inherit this one, which loads nothing more until it is called.
void preload_isal(const Libraries& linked);

}  // namespace sheaf::run
