/* A small collectives library on UCX and Sheaf. One thread uses a group at a time.
 * A call gives 0, or -1 with the cause in group_error(). */
#ifndef SHEAF_EXAMPLES_GROUP_H
#define SHEAF_EXAMPLES_GROUP_H

#include <sheaf/sheaf.h>

typedef struct Group Group;

typedef struct {
  unsigned rank;
  unsigned size;
  sheaf_backend_t backend; /* whose memory the buffers are in */
  int device;
  double timeout_s; /* for a peer that is alive but silent */
  /* How ranks first meet: each gives `bytes`, and gets those of all ranks in order. 0 on success.
   */
  int (*allgather)(void* context, const void* mine, void* all, size_t bytes);
  void* context;
} GroupParams;

int group_create(const GroupParams* params, Group** group);
/* It waits for the other ranks, unless the group has failed. */
int group_destroy(Group* group);

/* Every rank gets the bits that one sheaf_reduce over the ranks' inputs, in order, would give.
 * `output` may be `input`. Once a peer is lost, the group is of no more use, and the buffers of the
 * call that failed must last until it is destroyed. */
int group_allreduce(Group* group, const void* input, void* output, size_t count,
                    sheaf_dtype_t dtype, sheaf_op_t op);

const char* group_error(void);

#endif
