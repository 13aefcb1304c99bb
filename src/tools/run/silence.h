#pragma once

namespace sheaf::run {

// Once this process has ended, says that Sheaf ran nothing, unless a component has reported. No
// code of Sheaf's may ever run in the command, so a process apart does that.
void report_silence();

}  // namespace sheaf::run
