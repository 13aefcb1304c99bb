/* Tagged messages between the ranks of a group, on UCX's UCP API. */
#ifndef SHEAF_EXAMPLES_FABRIC_H
#define SHEAF_EXAMPLES_FABRIC_H

#include "group.h"

typedef struct Fabric Fabric;

/* Sets this thread's group_error(), and gives -1. */
__attribute__((format(printf, 1, 2))) int fail(const char* format, ...);

int fabric_open(const GroupParams* params, Fabric** fabric);
/* It waits for the other ranks, unless it has failed or is told to hurry. */
int fabric_close(Fabric* fabric, int hurries);

/* Each adds 1 to `*pending` until it is done. A failure shows in fabric_progress. */
void fabric_send(Fabric* fabric, unsigned peer, uint64_t tag, const void* data, size_t bytes,
                 unsigned* pending);
void fabric_receive(Fabric* fabric, unsigned peer, uint64_t tag, void* data, size_t bytes,
                    unsigned* pending);

/* Starts the timeout again. So does any transfer that ends. */
void fabric_note_progress(Fabric* fabric);
/* Fails for good once a peer is lost or the time is up. */
int fabric_progress(Fabric* fabric);

#endif
