/* Parity across MPI ranks. Each rank keeps its own data and a share of parity, from which the ranks
 * of any m nodes can be rebuilt.
 *
 * Calls are collective unless they say otherwise, and give every rank the same status and message,
 * unless MPI itself fails.
 * They make MPI calls only on the calling thread. One thread uses a handle at a time. */
#ifndef SHEAF_SHEAF_MPI_H
#define SHEAF_SHEAF_MPI_H

#include <mpi.h>
#include <sheaf/sheaf.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One rank's data or parity: in host memory, in device memory, or behind callbacks. */
typedef struct {
  size_t size; /* sizeof this struct; a field that is not needed is 0 */
  uint64_t bytes;
  void* memory;
  sheaf_executor_t* executor; /* for device memory: one that can copy it */
  /* In the place of memory. Each moves all of the bytes, and gives 0 or an errno. */
  int (*read)(void* context, uint64_t offset, void* into, size_t bytes);
  int (*write)(void* context, uint64_t offset, const void* from, size_t bytes);
  void* context;
  const char* name; /* for messages */
} sheaf_mpi_buffer_t;

typedef enum {
  SHEAF_MPI_SURVIVE_NODES = 0,
  SHEAF_MPI_SURVIVE_RANKS = 1, /* which is all that a job on one machine can have */
  SHEAF_MPI_SURVIVE_SENTINEL = 0x7fffffff
} sheaf_mpi_survive_t;

typedef struct {
  size_t size;         /* sizeof this struct; any other field may be 0, its default */
  unsigned parity;     /* m, how many nodes or ranks may be lost: 1 */
  unsigned group_size; /* from the layout; at most 128. Ranks that are left over join the groups */
  const char* node;    /* ranks that fail together give one name: by default, their machine's */
  void (*progress)(void* context, uint64_t done, uint64_t total);
  void* context;
  sheaf_mpi_survive_t survive;
} sheaf_mpi_params_t;

/* ---- Protecting ---- */

typedef struct sheaf_mpi_groups sheaf_mpi_groups_t;

typedef struct {
  size_t size; /* set it to sizeof this struct */
  unsigned n_groups;
  unsigned n_members;        /* of this rank's group */
  const int* members;        /* their ranks, which last as long as the groups */
  unsigned most_on_one_node; /* of any group */
  unsigned parity;           /* members of this group that may be lost: m, or more if it must */
  size_t nodes_survived;     /* any so many may be lost */
  double storage;            /* the job's parity over its data, if all ranks have as much */
} sheaf_mpi_placement_t;

/* Forms groups that survive what `params` asks for, or refuses the layout. `params` may be NULL. */
SHEAF_API sheaf_status_t sheaf_mpi_groups_create(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                                 sheaf_mpi_groups_t** groups);
SHEAF_API sheaf_status_t sheaf_mpi_groups_destroy(sheaf_mpi_groups_t* groups);
/* Not collective. */
SHEAF_API sheaf_status_t sheaf_mpi_groups_describe(const sheaf_mpi_groups_t* groups,
                                                   sheaf_mpi_placement_t* placement);

/* About p / (n - p) of the largest data in this rank's group, for its n members and parity p. */
SHEAF_API sheaf_status_t sheaf_mpi_parity_size(sheaf_mpi_groups_t* groups, uint64_t data_bytes,
                                               uint64_t* parity_bytes);
/* Writes `parity`, which has just that size, and describes itself: a later job needs nothing else.
 * The data must not change meanwhile. `attributes` is the caller's own, and is given back to a rank
 * that is rebuilt. Bytes of your own may follow the parity where you store it; they are ignored.
 *
 * This run counts as later than every parity that any of its processes has made, or has given to
 * one of the calls below, whatever the clocks say. */
SHEAF_API sheaf_status_t sheaf_mpi_protect(sheaf_mpi_groups_t* groups,
                                           const sheaf_mpi_buffer_t* data, uint32_t attributes,
                                           const sheaf_mpi_buffer_t* parity);

/* ---- Rebuilding ---- */

typedef struct sheaf_mpi_survey sheaf_mpi_survey_t;

/* The bits of a rank's condition. What is missing, cut or changed is lost. */
#define SHEAF_MPI_DATA_LOST 1U
#define SHEAF_MPI_PARITY_LOST 2U
#define SHEAF_MPI_GROUP_LOST 4U /* too much of its group is lost to rebuild it */
/* Only from a search: it is sound, but not in its rank's place. */
#define SHEAF_MPI_DATA_MOVED 8U
#define SHEAF_MPI_PARITY_MOVED 16U

typedef struct {
  size_t size;               /* set it to sizeof this struct */
  const uint8_t* conditions; /* of every rank, which last as long as the survey */
  /* As this rank was protected. All 0 if nothing is left to say that. */
  uint64_t data_bytes;
  uint64_t parity_bytes;
  uint32_t attributes;
  size_t which_parity; /* of those given, unless it is lost or has moved */
  size_t which_data;   /* likewise */
  uint64_t run;        /* as sheaf_mpi_parity_run gives it */
  unsigned format_version;
  unsigned parity; /* of this rank's group */
  /* The rest only from a search. For each buffer that was offered: a rank whose sound data or
   * parity it is, or -1. These last as long as the survey. */
  const int* data_owners;
  const int* parity_owners;
  size_t most_on_one_node; /* of any group, as the ranks are placed now */
  size_t nodes_survived;   /* likewise. If it is less than you need, protect again */
} sheaf_mpi_findings_t;

/* All that a rank can reach, whichever rank it may belong to. The first few of each array are in
 * place: they lie where this rank keeps its own. */
typedef struct {
  size_t size; /* sizeof this struct */
  const sheaf_mpi_buffer_t* data;
  size_t n_data;
  size_t n_data_in_place;
  const sheaf_mpi_buffer_t* parities;
  size_t n_parities;
  size_t n_parities_in_place;
} sheaf_mpi_holdings_t;

/* Finds what is lost, by checksum, and writes nothing. A rank with no data gives NULL. It may offer
 * any number of parities, from different calls of protect: those of one call are chosen, and never
 * mixed with others. Only `progress` is taken from `params`, which may be NULL. */
SHEAF_API sheaf_status_t sheaf_mpi_examine(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                           const sheaf_mpi_buffer_t* data,
                                           const sheaf_mpi_buffer_t* parities, size_t n_parities,
                                           sheaf_mpi_survey_t** survey);
/* The same for a job whose ranks may have been renumbered: what a rank lacks is looked for among
 * the holdings of all. What the buffers refer to must last until the rebuild. `node` is taken from
 * `params` too. */
SHEAF_API sheaf_status_t sheaf_mpi_search(MPI_Comm comm, const sheaf_mpi_params_t* params,
                                          const sheaf_mpi_holdings_t* holdings,
                                          sheaf_mpi_survey_t** survey);
SHEAF_API sheaf_status_t sheaf_mpi_survey_destroy(sheaf_mpi_survey_t* survey);
/* Not collective. It fills in the findings, and then gives SHEAF_OK if nothing is lost or has
 * moved, SHEAF_ERR_CORRUPT if a rebuild can put that right, or SHEAF_ERR_UNRECOVERABLE. The message
 * names the ranks. */
SHEAF_API sheaf_status_t sheaf_mpi_survey_describe(const sheaf_mpi_survey_t* survey,
                                                   sheaf_mpi_findings_t* findings);

/* Each buffer has the size that was found. One that is lost is written. One that has moved is
 * written and then read back, and the others are only read. None that is written may overlap one
 * that a search was offered and has to send. If any group is lost, nothing is written.
 * SHEAF_ERR_CORRUPT means that a buffer has changed since the survey, and that what was written
 * must be discarded. */
SHEAF_API sheaf_status_t sheaf_mpi_rebuild(sheaf_mpi_survey_t* survey,
                                           const sheaf_mpi_buffer_t* data,
                                           const sheaf_mpi_buffer_t* parity);

/* Not collective. Gives a number that all parities of one call of protect share, or 0 if this has
 * no sound header. */
SHEAF_API sheaf_status_t sheaf_mpi_parity_run(const sheaf_mpi_buffer_t* parity, uint64_t* run);

/* This thread's last failure in one of these calls. */
SHEAF_API const char* sheaf_mpi_last_error(void);

#ifdef __cplusplus
}
#endif

#endif /* SHEAF_SHEAF_MPI_H */
