/* What sheaf_run tells libsheaf_restore through the environment. */
#pragma once

/* This and a variable's name hold "=" and its former value, or nothing if it was unset. */
#define SHEAF_SAVED_PREFIX "SHEAF_RUN_SAVED_"
#define SHEAF_SAVED_VARIABLES "LD_PRELOAD", "UCX_DEBUG_SIGNO", "UCX_HANDLE_ERRORS"
/* Set if the command links UCC, and so is the program even if it links no MPI. */
#define SHEAF_IS_PROGRAM "SHEAF_RUN_IS_PROGRAM"
