#pragma once

namespace sheaf::run {

// Once this process and all that it starts have ended, reports the calls that they have not, or
// says that Sheaf ran nothing. They may end by a signal, or never run code of Sheaf's, so a process
// apart does that.
void start_watcher();

}  // namespace sheaf::run
