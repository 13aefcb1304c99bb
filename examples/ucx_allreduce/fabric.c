#define _GNU_SOURCE

#include "fabric.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucp/api/ucp.h>

enum { kMessageBytes = 1024, kAddressBytes = 8192, kRankBits = 16 };

typedef struct {
  Fabric* fabric;
  unsigned rank;
  ucp_ep_h endpoint;
} Peer;

/* Lies in a request of UCX's, while that is in the fabric's list. */
typedef struct Transfer {
  struct Transfer* next;
  unsigned* pending;
  unsigned peer;
} Transfer;

struct Fabric {
  GroupParams params;
  ucp_context_h context;
  ucp_worker_h worker;
  Transfer* transfers;
  double deadline;
  char failure[kMessageBytes]; /* empty while there is none */
  Peer peers[];
};

static __thread char message[kMessageBytes];

const char* group_error(void) { return message; }

int fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return -1;
}

static int check(ucs_status_t status, const char* call) {
  return status == UCS_OK ? 0 : fail("%s: %s", call, ucs_status_string(status));
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void lose(Fabric* fabric, unsigned peer, const char* how) {
  if (fabric->failure[0] != '\0') return;
  snprintf(fabric->failure, sizeof fabric->failure, "rank %u is lost: %s", peer, how);
}

static void on_peer_error(void* argument, ucp_ep_h endpoint, ucs_status_t status) {
  const Peer* peer = argument;
  (void)endpoint;
  lose(peer->fabric, peer->rank, ucs_status_string(status));
}

static int start_ucx(Fabric* fabric) {
  const sheaf_backend_t backend = fabric->params.backend;
  const ucp_params_t wanted = {
      .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE,
      .features = UCP_FEATURE_TAG,
      .request_size = sizeof(Transfer)};
  const ucp_worker_params_t single = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                      .thread_mode = UCS_THREAD_MODE_SINGLE};
  ucp_context_attr_t has = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
  const ucs_memory_type_t memory = backend == SHEAF_CUDA  ? UCS_MEMORY_TYPE_CUDA
                                   : backend == SHEAF_HIP ? UCS_MEMORY_TYPE_ROCM
                                                          : UCS_MEMORY_TYPE_HOST;
  /* Shared memory notices a dead peer only on request, and UCX looks every 20 s by default. */
  setenv("UCX_MM_ERROR_HANDLING", "y", 0);   /* NOLINT(concurrency-mt-unsafe) */
  setenv("UCX_KEEPALIVE_INTERVAL", "1s", 0); /* NOLINT(concurrency-mt-unsafe) */
  if (check(ucp_init(&wanted, NULL, &fabric->context), "ucp_init") != 0 ||
      check(ucp_context_query(fabric->context, &has), "ucp_context_query") != 0) {
    return -1;
  }
  if ((has.memory_types >> memory & 1) == 0) {
    return fail("this UCX cannot move %s memory; see ucx_info -d", sheaf_backend_name(backend));
  }
  return check(ucp_worker_create(fabric->context, &single, &fabric->worker), "ucp_worker_create");
}

/* `addresses` has room for one more than there are ranks. */
static int connect_peers(Fabric* fabric, char* addresses) {
  const GroupParams* group = &fabric->params;
  char* mine = addresses + group->size * kAddressBytes;
  ucp_address_t* address = NULL;
  size_t bytes = 0;
  if (check(ucp_worker_get_address(fabric->worker, &address, &bytes), "ucp_worker_get_address")) {
    return -1;
  }
  if (bytes <= kAddressBytes) memcpy(mine, address, bytes);
  ucp_worker_release_address(fabric->worker, address);
  if (bytes > kAddressBytes) return fail("UCX's address has %zu bytes; set UCX_NET_DEVICES", bytes);
  if (group->allgather(group->context, mine, addresses, kAddressBytes) != 0) {
    return fail("a rank was lost before they all met");
  }
  for (unsigned rank = 0; rank < group->size; ++rank) {
    Peer* peer = &fabric->peers[rank];
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const ucp_address_t*)(addresses + rank * kAddressBytes),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_peer_error, peer}};
    *peer = (Peer){fabric, rank, NULL};
    if (rank == group->rank) continue;
    if (check(ucp_ep_create(fabric->worker, &params, &peer->endpoint), "ucp_ep_create")) return -1;
  }
  return 0;
}

static void reap(Fabric* fabric) {
  for (Transfer** link = &fabric->transfers; *link != NULL;) {
    Transfer* transfer = *link;
    const ucs_status_t status = ucp_request_check_status(transfer);
    if (status == UCS_INPROGRESS) {
      link = &transfer->next;
      continue;
    }
    if (status != UCS_OK) lose(fabric, transfer->peer, ucs_status_string(status));
    if (status == UCS_OK) --*transfer->pending;
    *link = transfer->next;
    ucp_request_free(transfer);
    fabric_note_progress(fabric);
  }
}

static void track(Fabric* fabric, unsigned peer, ucs_status_ptr_t request, unsigned* pending) {
  if (request == NULL) return;
  ++*pending;
  if (UCS_PTR_IS_ERR(request)) {
    lose(fabric, peer, ucs_status_string(UCS_PTR_STATUS(request)));
    return;
  }
  *(Transfer*)request = (Transfer){fabric->transfers, pending, peer};
  fabric->transfers = request;
}

/* Closing by force ends the sends, and waits for no peer. */
static void tear_down(Fabric* fabric) {
  const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                     .flags = UCP_EP_CLOSE_FLAG_FORCE};
  unsigned closing = 0;
  for (Transfer* transfer = fabric->transfers; transfer != NULL; transfer = transfer->next) {
    transfer->pending = &closing;
    ucp_request_cancel(fabric->worker, transfer);
  }
  for (unsigned rank = 0; rank < fabric->params.size; ++rank) {
    ucp_ep_h endpoint = fabric->peers[rank].endpoint;
    if (endpoint != NULL) track(fabric, rank, ucp_ep_close_nbx(endpoint, &force), &closing);
  }
  for (const double end = now() + 1; fabric->transfers != NULL && now() < end; reap(fabric)) {
    ucp_worker_progress(fabric->worker);
  }
  if (fabric->worker != NULL) ucp_worker_destroy(fabric->worker);
  if (fabric->context != NULL) ucp_cleanup(fabric->context);
  free(fabric);
}

int fabric_open(const GroupParams* params, Fabric** fabric) {
  if (params->rank >= params->size || params->size > 1U << kRankBits) {
    return fail("there is no rank %u of %u", params->rank, params->size);
  }
  Fabric* opened = calloc(1, sizeof *opened + params->size * sizeof(Peer));
  char* addresses = calloc(params->size + 1, kAddressBytes);
  if (opened == NULL || addresses == NULL) {
    free(opened);
    free(addresses);
    return fail("there is no memory");
  }
  opened->params = *params;
  int result = start_ucx(opened);
  if (result == 0) result = connect_peers(opened, addresses);
  free(addresses);
  if (result == 0) *fabric = opened;
  if (result != 0) tear_down(opened);
  return result;
}

/* No rank may go while another still expects it to answer, or that one would count it as lost. So
 * each says that it has finished, and then they meet outside UCX. */
static int take_leave(Fabric* fabric) {
  const GroupParams* group = &fabric->params;
  const uint64_t farewell = UINT64_MAX >> kRankBits;
  char none = 0;
  unsigned pending = 0;
  for (unsigned peer = 0; peer < group->size; ++peer) {
    if (peer == group->rank) continue;
    fabric_receive(fabric, peer, farewell, &none, 0, &pending);
    fabric_send(fabric, peer, farewell, &none, 0, &pending);
  }
  fabric_note_progress(fabric);
  while (pending > 0) {
    if (fabric_progress(fabric) != 0) return -1;
  }
  char* all = malloc(group->size + 1);
  const int result = all != NULL ? group->allgather(group->context, &none, all, 1) : -1;
  free(all);
  return result == 0 ? 0 : fail("a rank was lost as they parted");
}

int fabric_close(Fabric* fabric, int hurries) {
  const int result = fabric->failure[0] == '\0' && !hurries ? take_leave(fabric) : 0;
  tear_down(fabric);
  return result;
}

void fabric_send(Fabric* fabric, unsigned peer, uint64_t tag, const void* data, size_t bytes,
                 unsigned* pending) {
  const ucp_request_param_t plain = {.op_attr_mask = 0};
  const ucp_tag_t full = tag << kRankBits | fabric->params.rank;
  track(fabric, peer, ucp_tag_send_nbx(fabric->peers[peer].endpoint, data, bytes, full, &plain),
        pending);
}

void fabric_receive(Fabric* fabric, unsigned peer, uint64_t tag, void* data, size_t bytes,
                    unsigned* pending) {
  const ucp_request_param_t plain = {.op_attr_mask = 0};
  const ucp_tag_t full = tag << kRankBits | peer;
  track(fabric, peer, ucp_tag_recv_nbx(fabric->worker, data, bytes, full, UINT64_MAX, &plain),
        pending);
}

void fabric_note_progress(Fabric* fabric) { fabric->deadline = now() + fabric->params.timeout_s; }

int fabric_progress(Fabric* fabric) {
  if (fabric->failure[0] == '\0') {
    if (ucp_worker_progress(fabric->worker) == 0) sched_yield();
    reap(fabric);
    if (fabric->transfers != NULL && now() > fabric->deadline) {
      lose(fabric, fabric->transfers->peer, "the wait for it timed out");
    }
  }
  return fabric->failure[0] == '\0' ? 0 : fail("%s", fabric->failure);
}
