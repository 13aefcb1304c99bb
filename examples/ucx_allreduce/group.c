/* The allreduce. It goes in rounds, and in each every rank owns one piece of the buffer:
 *
 *   1. Reduce-scatter: the ranks' versions of its piece arrive in a strided scratch buffer.
 *   2. One sheaf_reduce_strided folds them, on the executor's thread.
 *   3. Allgather: it sends the result to the others.
 *
 * Several rounds are in flight, so that one's transfers overlap another's reduction. */
#include <stdlib.h>

#include "fabric.h"

enum { kLanes = 4, kPieceBytes = 256 << 10 };
/* The gap keeps the pieces out of each other's cache sets. */
enum { kStride = kPieceBytes + 320 };

typedef enum { kIdle, kScattering, kReducing, kGathering } Stage;

/* A round in flight. */
typedef struct {
  Stage stage;
  size_t round;
  unsigned transfers;
  sheaf_ticket_t ticket;
  char* scratch;
} Lane;

struct Group {
  unsigned rank;
  unsigned size;
  Fabric* fabric;
  sheaf_executor_t* ex;
  void* scratch;
  uint64_t rounds_done; /* by earlier calls, so that every round has tags of its own */
  int has_failed;
  Lane lanes[kLanes];
};

typedef struct {
  const char* input;
  char* output;
  size_t count;
  sheaf_dtype_t dtype;
  sheaf_op_t op;
  size_t piece_count; /* of elements */
} Call;

typedef struct {
  size_t offset;
  size_t bytes;
} Piece;

static int check(sheaf_status_t status) { return status >= 0 ? 0 : fail("%s", sheaf_last_error()); }

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static Piece piece_of(const Group* group, const Call* call, size_t round, unsigned owner) {
  const size_t element = sheaf_dtype_size(call->dtype);
  const size_t first = least((round * group->size + owner) * call->piece_count, call->count);
  return (Piece){first * element, least(call->piece_count, call->count - first) * element};
}

static void exchange(Group* group, const Call* call, Lane* lane, Stage stage) {
  const uint64_t tag = (group->rounds_done + lane->round) * 2 + (stage == kGathering);
  const Piece own = piece_of(group, call, lane->round, group->rank);
  lane->stage = stage;
  /* Each starts with its neighbour, so that no rank is everyone's first. */
  for (unsigned step = 1; step < group->size; ++step) {
    const unsigned peer = (group->rank + step) % group->size;
    const Piece theirs = piece_of(group, call, lane->round, peer);
    const int scatters = stage == kScattering;
    const size_t received = scatters ? own.bytes : theirs.bytes;
    const size_t sent = scatters ? theirs.bytes : own.bytes;
    char* into = scatters ? lane->scratch + peer * kStride : call->output + theirs.offset;
    const char* from = scatters ? call->input + theirs.offset : call->output + own.offset;
    if (received > 0) fabric_receive(group->fabric, peer, tag, into, received, &lane->transfers);
    if (sent > 0) fabric_send(group->fabric, peer, tag, from, sent, &lane->transfers);
  }
}

static int reduce(Group* group, const Call* call, Lane* lane) {
  const Piece own = piece_of(group, call, lane->round, group->rank);
  const char* mine = call->input + own.offset;
  lane->stage = kReducing;
  /* The first source may lie anywhere, so only a later rank's own piece joins the scratch. */
  if (group->rank != 0 &&
      check(sheaf_copy(group->ex, lane->scratch + group->rank * kStride, mine, own.bytes)) != 0) {
    return -1;
  }
  const sheaf_status_t posted = sheaf_reduce_strided(
      group->ex, call->output + own.offset, group->rank == 0 ? mine : lane->scratch,
      lane->scratch + kStride, group->size - 1, kStride, own.bytes / sheaf_dtype_size(call->dtype),
      call->dtype, call->op, 1.0);
  return check(posted != SHEAF_OK ? posted : sheaf_mark(group->ex, &lane->ticket));
}

/* Takes a lane to its next stage, if it is ready. It never waits. */
static int advance(Group* group, const Call* call, Lane* lane) {
  if (lane->stage == kReducing) {
    const sheaf_status_t status = sheaf_test(group->ex, lane->ticket);
    if (status != SHEAF_OK) return check(status);
    fabric_note_progress(group->fabric);
    exchange(group, call, lane, kGathering);
  }
  if (lane->transfers > 0) return 0;
  if (lane->stage == kScattering) return reduce(group, call, lane);
  lane->stage = kIdle;
  return 0;
}

static int run_rounds(Group* group, const Call* call, size_t rounds) {
  size_t started = 0;
  fabric_note_progress(group->fabric);
  for (;;) {
    int is_busy = 0;
    for (Lane* lane = group->lanes; lane < group->lanes + kLanes; ++lane) {
      if (advance(group, call, lane) != 0) return -1;
      if (lane->stage == kIdle && started < rounds) {
        lane->round = started++;
        exchange(group, call, lane, kScattering);
      }
      is_busy |= lane->stage != kIdle;
    }
    if (!is_busy) return 0;
    if (fabric_progress(group->fabric) != 0) return -1;
  }
}

int group_allreduce(Group* group, const void* input, void* output, size_t count,
                    sheaf_dtype_t dtype, sheaf_op_t op) {
  if (group->has_failed) return fail("the group has failed before");
  /* An empty task checks the type and operator, before any peer depends on us. */
  if (check(sheaf_reduce(NULL, NULL, &input, 1, 0, dtype, op, 1.0)) != 0) return -1;
  if (count == 0) return 0;
  const size_t piece_count =
      least(kPieceBytes / sheaf_dtype_size(dtype), (count - 1) / group->size + 1);
  const size_t rounds = (count - 1) / (piece_count * group->size) + 1;
  const Call call = {input, output, count, dtype, op, piece_count};
  group->has_failed = run_rounds(group, &call, rounds) != 0;
  group->rounds_done += rounds;
  return group->has_failed ? -1 : 0;
}

static void release(Group* group) {
  sheaf_mem_free(group->ex, group->scratch);
  sheaf_executor_destroy(group->ex);
  free(group);
}

int group_create(const GroupParams* params, Group** group) {
  const sheaf_executor_params_t executor = {.size = sizeof executor,
                                            .backend = params->backend,
                                            .mode = SHEAF_MODE_THREAD,
                                            .device = params->device};
  const size_t lane_bytes = (size_t)params->size * kStride;
  Group* created = calloc(1, sizeof *created);
  if (created == NULL) return fail("there is no memory");
  created->rank = params->rank;
  created->size = params->size;
  if (check(sheaf_executor_create(&executor, &created->ex)) != 0 ||
      check(sheaf_mem_alloc(created->ex, kLanes * lane_bytes, &created->scratch)) != 0 ||
      fabric_open(params, &created->fabric) != 0) {
    release(created);
    return -1;
  }
  for (size_t i = 0; i < kLanes; ++i) {
    created->lanes[i].scratch = (char*)created->scratch + i * lane_bytes;
  }
  *group = created;
  return 0;
}

int group_destroy(Group* group) {
  const int result = fabric_close(group->fabric, group->has_failed);
  release(group);
  return result;
}
