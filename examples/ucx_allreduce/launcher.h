/* Starts ranks as processes of this machine, and lets them meet through their parent. */
#ifndef SHEAF_EXAMPLES_LAUNCHER_H
#define SHEAF_EXAMPLES_LAUNCHER_H

#include "group.h"

enum { kMaxRanks = 64 };

/* Each rank gets `params` with its own rank and an allgather. Gives 0 if every `body` does. */
int launch(GroupParams params, int (*body)(GroupParams params));

#endif
