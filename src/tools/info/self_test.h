/* sheaf_info --self-test */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the exit status. Call it before anything that runs a kernel or asks about a device. */
int run_self_test(void);

#ifdef __cplusplus
}
#endif
