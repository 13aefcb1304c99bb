/* Sheaf folds many buffers into one, with the same bits on the CPU, CUDA and HIP.
 *
 * Every call is thread-safe, except that a handle must not be destroyed during another call on it.
 * A call that fails writes no output, and sheaf_last_error() says why. */
#ifndef SHEAF_SHEAF_H
#define SHEAF_SHEAF_H

#include <stddef.h>
#include <stdint.h>

#define SHEAF_VERSION_MAJOR 0
#define SHEAF_VERSION_MINOR 3
#define SHEAF_VERSION_PATCH 0
#define SHEAF_VERSION \
  (SHEAF_VERSION_MAJOR * 10000 + SHEAF_VERSION_MINOR * 100 + SHEAF_VERSION_PATCH)

#if defined(__GNUC__)
#define SHEAF_API __attribute__((visibility("default")))
#else
#define SHEAF_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  SHEAF_OK = 0,
  SHEAF_IN_PROGRESS = 1,
  SHEAF_ERR_INVALID_ARG = -1,
  SHEAF_ERR_UNSUPPORTED = -2,
  SHEAF_ERR_NO_MEMORY = -3,
  SHEAF_ERR_NO_DEVICE = -4,
  SHEAF_ERR_DEVICE = -5,
  SHEAF_ERR_TIMEOUT = -6,
  SHEAF_ERR_BUSY = -7,
  SHEAF_ERR_UNRECOVERABLE = -8,
  SHEAF_ERR_CORRUPT = -9,
  SHEAF_ERR_IO = -10,
  SHEAF_ERR_PEER = -11,
  SHEAF_STATUS_SENTINEL = 0x7fffffff
} sheaf_status_t;

/* Back ends, types and operators count up from 0 with no gaps, and their name functions return NULL
 * past the last, so a program can list what the installed library has. */
typedef enum {
  SHEAF_CPU = 0,
  SHEAF_CUDA = 1,
  SHEAF_HIP = 2,
  SHEAF_BACKEND_SENTINEL = 0x7fffffff
} sheaf_backend_t;

typedef enum {
  SHEAF_INT8 = 0,
  SHEAF_INT16 = 1,
  SHEAF_INT32 = 2,
  SHEAF_INT64 = 3,
  SHEAF_UINT8 = 4,
  SHEAF_UINT16 = 5,
  SHEAF_UINT32 = 6,
  SHEAF_UINT64 = 7,
  SHEAF_FLOAT8_E4M3 = 8, /* both fp8 types are the OCP formats, on every back end */
  SHEAF_FLOAT8_E5M2 = 9,
  SHEAF_FLOAT16 = 10,
  SHEAF_BFLOAT16 = 11,
  SHEAF_FLOAT32 = 12,
  SHEAF_FLOAT64 = 13,
  SHEAF_COMPLEX64 = 14, /* two floats, the real part first */
  SHEAF_COMPLEX128 = 15,
  SHEAF_CUSTOM = 0x10000, /* the element of an operator from sheaf_op_register */
  SHEAF_DTYPE_SENTINEL = 0x7fffffff
} sheaf_dtype_t;

/* Integers take every operator, floats the first five, and complex types SUM, PROD and AVG. */
typedef enum {
  SHEAF_SUM = 0,
  SHEAF_PROD = 1,
  SHEAF_MIN = 2,
  SHEAF_MAX = 3,
  SHEAF_AVG = 4,
  SHEAF_LAND = 5,
  SHEAF_LOR = 6,
  SHEAF_LXOR = 7,
  SHEAF_BAND = 8,
  SHEAF_BOR = 9,
  SHEAF_BXOR = 10,
  SHEAF_OP_SENTINEL = 0x7fffffff
} sheaf_op_t;

/* ---- Executors: where work runs. NULL is the calling thread on the CPU: done on return. ---- */

typedef enum {
  SHEAF_MODE_DIRECT = 0,     /* the calling thread does the work, or launches it on `stream` */
  SHEAF_MODE_THREAD = 1,     /* a thread of the executor's own does that */
  SHEAF_MODE_PERSISTENT = 2, /* GPU only: that thread feeds small tasks to a persistent kernel */
  SHEAF_MODE_SENTINEL = 0x7fffffff
} sheaf_mode_t;

#define SHEAF_CURRENT_DEVICE (-1)
/* A flag: a full queue gives SHEAF_ERR_BUSY where it would make the poster wait. */
#define SHEAF_NONBLOCKING ((uint64_t)1)

typedef struct sheaf_executor sheaf_executor_t;
/* Needs no freeing, and is valid until its executor is destroyed. */
typedef uint64_t sheaf_ticket_t;

typedef struct {
  size_t size; /* sizeof this struct; any other field may be 0, its default */
  sheaf_backend_t backend;
  sheaf_mode_t mode;
  int device;       /* an ordinal, or SHEAF_CURRENT_DEVICE */
  void* stream;     /* GPU DIRECT only: a cudaStream_t or hipStream_t; NULL is the default stream */
  unsigned workers; /* CPU threads (default 1), or persistent blocks; DIRECT has none */
  unsigned queue_depth; /* unfinished posts (default 1024); DIRECT has no queue */
  uint64_t flags;
} sheaf_executor_params_t;

SHEAF_API sheaf_status_t sheaf_executor_create(const sheaf_executor_params_t* params,
                                               sheaf_executor_t** ex);
/* Posted work still finishes, and this waits for it unless the mode is DIRECT. The executor is gone
 * whatever the status, which reports its failure if it had one. */
SHEAF_API sheaf_status_t sheaf_executor_destroy(sheaf_executor_t* ex);

/* The ticket stands for everything posted so far. Once it reads SHEAF_OK, results are visible to
 * the host and to other streams, and the buffers may be reused. */
SHEAF_API sheaf_status_t sheaf_mark(sheaf_executor_t* ex, sheaf_ticket_t* ticket);
/* SHEAF_OK, SHEAF_IN_PROGRESS, or the executor's failure, which is permanent. Never waits. */
SHEAF_API sheaf_status_t sheaf_test(sheaf_executor_t* ex, sheaf_ticket_t ticket);
/* A timeout of -1 is no limit. After SHEAF_ERR_TIMEOUT the wait may be repeated. */
SHEAF_API sheaf_status_t sheaf_wait(sheaf_executor_t* ex, sheaf_ticket_t ticket, int timeout_ms);
/* Marks, then waits with no limit. */
SHEAF_API sheaf_status_t sheaf_sync(sheaf_executor_t* ex);

/* Each covers at least the work of the latest ticket that was seen to be done. */
typedef struct {
  size_t size;             /* set it to sizeof this struct */
  uint64_t tasks;          /* of any kind; each item of a batch is one */
  uint64_t bytes;          /* that they write */
  uint64_t launches;       /* of GPU kernels, the persistent one included */
  uint64_t relaunches;     /* of the persistent kernel, after its first */
  uint64_t queue_waits;    /* posts that found the queue full, and waited or gave SHEAF_ERR_BUSY */
  uint64_t split_tasks;    /* offered to CPU workers in pieces */
  uint64_t resident_tasks; /* given to the persistent kernel */
} sheaf_counters_t;

SHEAF_API sheaf_status_t sheaf_executor_counters(const sheaf_executor_t* ex,
                                                 sheaf_counters_t* counters);

/* ---- Reductions and copies ---- */

#define SHEAF_MAX_SOURCES 65536

/* dst[i] = alpha * (srcs[0][i] op srcs[1][i] op ...), folded left to right, for i < count.
 *
 * dst may be exactly any of the sources, and must not overlap one otherwise. Pointers need only
 * element alignment. The array `srcs` may be reused on return, and the buffers once the task is
 * done. An alpha of 1.0 means no scaling; integers also take 1.0 / d with SUM and AVG, for a whole
 * d up to 2^32. */
SHEAF_API sheaf_status_t sheaf_reduce(sheaf_executor_t* ex, void* dst, const void* const* srcs,
                                      size_t n_srcs, size_t count, sheaf_dtype_t dtype,
                                      sheaf_op_t op, double alpha);
/* The same, where the sources are src1, then src2 + j * stride bytes for j < n_src2. */
SHEAF_API sheaf_status_t sheaf_reduce_strided(sheaf_executor_t* ex, void* dst, const void* src1,
                                              const void* src2, size_t n_src2, size_t stride,
                                              size_t count, sheaf_dtype_t dtype, sheaf_op_t op,
                                              double alpha);

/* A task like any other: the executor's device must be able to address both buffers. */
SHEAF_API sheaf_status_t sheaf_copy(sheaf_executor_t* ex, void* dst, const void* src, size_t bytes);

typedef struct {
  void* dst;
  const void* const* srcs;
  size_t n_srcs;
  size_t count;
} sheaf_reduce_item_t;

typedef struct {
  void* dst;
  const void* src;
  size_t bytes;
} sheaf_copy_item_t;

#define SHEAF_MAX_ITEMS 65536

/* A batch is posted whole or not at all, and takes one place in a queue. Its items take effect as
 * if posted in turn; on a GPU, small independent ones share a launch. Every array may be reused on
 * return. */
SHEAF_API sheaf_status_t sheaf_reduce_batch(sheaf_executor_t* ex, const sheaf_reduce_item_t* items,
                                            size_t n_items, sheaf_dtype_t dtype, sheaf_op_t op,
                                            double alpha);
SHEAF_API sheaf_status_t sheaf_copy_batch(sheaf_executor_t* ex, const sheaf_copy_item_t* items,
                                          size_t n_items);

/* ---- The fused sum: decodes sources of several formats, weights and adds them in float32, and
 * encodes the total for several destinations, in one pass ---- */

/* They count up from 0, like the types. */
typedef enum {
  SHEAF_FORMAT_FLOAT32 = 0,
  SHEAF_FORMAT_BFLOAT16 = 1,
  SHEAF_FORMAT_FLOAT16 = 2,
  SHEAF_FORMAT_FLOAT8_E4M3 = 3,
  SHEAF_FORMAT_FLOAT8_E5M2 = 4,
  /* The block formats of OCP Microscaling 1.0: each 32 elements share a scale byte. */
  SHEAF_FORMAT_MXFP8_E4M3 = 5,
  SHEAF_FORMAT_MXFP8_E5M2 = 6,
  SHEAF_FORMAT_MXFP4 = 7, /* the even element is the low nibble */
  SHEAF_FORMAT_MXINT8 = 8,
  SHEAF_FORMAT_SENTINEL = 0x7fffffff
} sheaf_format_t;

typedef enum {
  SHEAF_SCALE_TYPE_NONE = 0,
  SHEAF_SCALE_TYPE_E8M0 = 1, /* a byte b, which stands for 2^(b - 127), or if it is 255 for a NaN */
  SHEAF_SCALE_TYPE_SENTINEL = 0x7fffffff
} sheaf_scale_type_t;

typedef struct {
  size_t size; /* sizeof this struct, which the caller sets */
  size_t element_bits;
  size_t block_elements; /* that share a scale; 0 in a plain format */
  sheaf_scale_type_t scale_type;
} sheaf_format_traits_t;

typedef enum {
  SHEAF_ORDER_LEFT_TO_RIGHT = 0,
  SHEAF_ORDER_TREE = 1, /* splits n terms after the largest power of two below n */
  SHEAF_ORDER_SENTINEL = 0x7fffffff
} sheaf_order_t;

/* How a destination's block gets its scale. */
typedef enum {
  SHEAF_SCALE_ROUND_UP = 0, /* large enough that no element is clipped */
  SHEAF_SCALE_FLOOR = 1,    /* the OCP specification's, which may clip the largest elements */
  SHEAF_SCALE_SENTINEL = 0x7fffffff
} sheaf_scale_rule_t;

/* n buffers of one format. Buffer j is at data + j * stride bytes, and its scales are at
 * scales + j * scales_stride. */
typedef struct {
  sheaf_format_t format;
  uint32_t n; /* 0 is no buffer, and the other fields are then ignored */
  const void* data;
  const void* scales; /* ignored in a plain format */
  size_t stride;
  size_t scales_stride;
} sheaf_input_t;

typedef struct {
  sheaf_format_t format;
  uint32_t n;
  void* data;
  void* scales;
  size_t stride;
  size_t scales_stride;
} sheaf_output_t;

typedef struct {
  size_t size;          /* sizeof this struct; any other field may be 0, its default */
  const float* weights; /* in host memory, one for each source buffer */
  uint32_t divisor;
  sheaf_order_t order;
  sheaf_scale_rule_t scale_rule;
  const sheaf_input_t* addend; /* one buffer */
  /* In memory that the executor's device can address. Set to 1, and never cleared, if a total is a
   * NaN or infinite, or too large for a destination: it saturates in plain fp8, or decodes as an
   * infinity. */
  int32_t* non_finite;
} sheaf_sum_options_t;

/* Sources, addend and destinations together. */
#define SHEAF_MAX_SUM_BUFFERS 160

/* Every output[i] = (weight0 * source0[i] + weight1 * source1[i] + ...) / divisor + addend[i], for
 * i < count. Each step is one float32 operation. `options` may be NULL.
 *
 * A destination may be exactly a source or the addend. Otherwise nothing that is written may
 * overlap anything else. Data needs only element alignment. The structs and the weights may be
 * reused on return, and the buffers once the task is done. */
SHEAF_API sheaf_status_t sheaf_sum(sheaf_executor_t* ex, const sheaf_output_t* outputs,
                                   size_t n_outputs, const sheaf_input_t* inputs, size_t n_inputs,
                                   size_t count, const sheaf_sum_options_t* options);
SHEAF_API sheaf_status_t sheaf_format_describe(sheaf_format_t format,
                                               sheaf_format_traits_t* traits);
/* The size of a buffer of `count` elements. Either output may be NULL. */
SHEAF_API sheaf_status_t sheaf_format_bytes(sheaf_format_t format, size_t count, size_t* data_bytes,
                                            size_t* scale_bytes);

/* ---- Exact totals: sums, dot products and norms with no rounding until the end, and so with the
 * same bits for every order, split and back end ---- */

#define SHEAF_TOTAL_WORDS 72

/* All zeros is the empty total. Up to 2^24 totals merge by adding their words as integers, as an
 * MPI_SUM of MPI_INT64_T does, and the result can be added to again. */
typedef struct {
  int64_t words[SHEAF_TOTAL_WORDS];
} sheaf_total_t;

/* Adds x[i], or unless y is NULL the float64 product x[i] * y[i], for i < count. y may be x.
 *
 * The type is a float or a complex type. For a complex one, `total` points to two, the real and the
 * imaginary, and y must be NULL. A total lies in memory that the executor's device can address,
 * does not overlap x or y, and is ready once the task is done. Only one executor may add to it at a
 * time, and with the NULL executor only one thread. */
SHEAF_API sheaf_status_t sheaf_total_add(sheaf_executor_t* ex, sheaf_total_t* total, const void* x,
                                         const void* y, size_t count, sheaf_dtype_t dtype);
/* The same for `rows` runs of `count` elements, `stride` bytes apart in both x and y. */
SHEAF_API sheaf_status_t sheaf_total_add_strided(sheaf_executor_t* ex, sheaf_total_t* total,
                                                 const void* x, const void* y, size_t rows,
                                                 size_t stride, size_t count, sheaf_dtype_t dtype);
/* Rounds a total in host memory once, to nearest even. dtype is SHEAF_FLOAT32 or SHEAF_FLOAT64. */
SHEAF_API sheaf_status_t sheaf_total_round(const sheaf_total_t* total, sheaf_dtype_t dtype,
                                           void* result);

/* ---- Groups: whole collectives among the processes or threads of one machine ----
 *
 * Every rank makes the same calls in the same order, on host memory. A result has the bits of one
 * sheaf_reduce over all ranks' buffers, in rank order. A call returns once this rank's buffers may
 * be reused, and a group takes one call at a time. A failure other than SHEAF_ERR_BUSY is for good,
 * and may leave part of dst written. */

#define SHEAF_MAX_GROUP_RANKS 1024

typedef struct sheaf_group sheaf_group_t;

typedef struct {
  size_t size; /* sizeof this struct */
  unsigned rank;
  unsigned ranks;
  /* The caller's own allgather, used only while the group is created. Each rank gives `bytes` at
   * `mine`, and gets all ranks' in rank order at `all`. Anything but 0 is a failure. */
  int (*exchange)(const void* mine, void* all, size_t bytes, void* context);
  void (*progress)(void* context); /* unless NULL, called again and again while this rank waits */
  void* context;
  int timeout_ms; /* for a call's wait for its peers; 0 is no limit */
} sheaf_group_params_t;

/* Collective. It succeeds on all ranks or on none, and gives SHEAF_ERR_UNSUPPORTED if they cannot
 * share memory. */
SHEAF_API sheaf_status_t sheaf_group_create(const sheaf_group_params_t* params,
                                            sheaf_group_t** group);
/* Waits for no one. Peers can still finish the calls that this rank has finished. */
SHEAF_API sheaf_status_t sheaf_group_destroy(sheaf_group_t* group);

/* In both, dst may be src. Only the root's dst is used in a reduce. */
SHEAF_API sheaf_status_t sheaf_group_allreduce(sheaf_group_t* group, void* dst, const void* src,
                                               size_t count, sheaf_dtype_t dtype, sheaf_op_t op,
                                               double alpha);
SHEAF_API sheaf_status_t sheaf_group_reduce(sheaf_group_t* group, void* dst, const void* src,
                                            size_t count, sheaf_dtype_t dtype, sheaf_op_t op,
                                            double alpha, unsigned root);
/* src has a piece of counts[r] elements for each rank r, which gets the total of those. dst may be
 * the start of src, or this rank's piece of it. */
SHEAF_API sheaf_status_t sheaf_group_reduce_scatter(sheaf_group_t* group, void* dst,
                                                    const void* src, const size_t* counts,
                                                    sheaf_dtype_t dtype, sheaf_op_t op,
                                                    double alpha);
/* Each rank gives `bytes`. src may be this rank's piece of dst. */
SHEAF_API sheaf_status_t sheaf_group_allgather(sheaf_group_t* group, void* dst, const void* src,
                                               size_t bytes);
/* Both buffers have `bytes` for each rank. Piece r of src goes to rank r, and piece r of dst comes
 * from it. dst may be src. */
SHEAF_API sheaf_status_t sheaf_group_alltoall(sheaf_group_t* group, void* dst, const void* src,
                                              size_t bytes);
SHEAF_API sheaf_status_t sheaf_group_broadcast(sheaf_group_t* group, void* buffer, size_t bytes,
                                               unsigned root);
SHEAF_API sheaf_status_t sheaf_group_barrier(sheaf_group_t* group);

/* ---- Operators of your own. Reduce with one as with any other, with the type SHEAF_CUSTOM and an
 * alpha of 1.0. In C++, <sheaf/kernel/custom.h> makes its kernels and registers it. ---- */

#define SHEAF_MAX_CUSTOM_OPS 4096
#define SHEAF_MAX_ELEMENT_SIZE 4096
#define SHEAF_MAX_OP_NAME 127

typedef struct sheaf_kernels sheaf_kernels_t;

typedef struct {
  size_t size;      /* sizeof this struct */
  const char* name; /* for messages and traces; it is copied */
  size_t element_size;
  size_t element_alignment; /* a power of two up to 64, or 0 for none */
  /* For the CPU, in the place of a kernel: results[i] = results[i] op next[i], for i < count. The
   * two never overlap. Several threads may be in it at once. */
  void (*combine)(void* results, const void* next, size_t count, void* context);
  /* Unless NULL, called once the operator is released and no task needs `context` any more. That
   * may be on an executor's thread. Neither callback may post to an executor or wait for one. */
  void (*released)(void* context);
  void* context;
  const sheaf_kernels_t* kernels[8]; /* by back end; NULL where there are none */
} sheaf_op_params_t;

/* Kernels that were compiled with another minor release's headers give SHEAF_ERR_UNSUPPORTED. */
SHEAF_API sheaf_status_t sheaf_op_register(const sheaf_op_params_t* params, sheaf_op_t* op);
/* Safe while posted work still uses the operator. */
SHEAF_API sheaf_status_t sheaf_op_release(sheaf_op_t op);

/* ---- Erasure coding: k data shards and m parity shards, of which any k restore the rest ---- */

#define SHEAF_MAX_SHARDS 256

/* Each gives the same parity as the codecs that it names. They count up from 0, like the types. */
typedef enum {
  SHEAF_MATRIX_ISAL_CAUCHY = 0, /* ISA-L's gf_gen_cauchy1_matrix */
  SHEAF_MATRIX_ISAL_RS = 1,     /* ISA-L's gf_gen_rs_matrix, and RAID-6; not for every shape */
  SHEAF_MATRIX_BACKBLAZE = 2,   /* Backblaze, klauspost/reedsolomon, MinIO and redset */
  SHEAF_MATRIX_JERASURE = 3,    /* Jerasure's reed_sol_van, with w = 8 */
  SHEAF_MATRIX_SENTINEL = 0x7fffffff
} sheaf_matrix_t;

/* Serves every executor, and threads may share it. */
typedef struct sheaf_code sheaf_code_t;

/* k and m are at least 1, and k + m is at most SHEAF_MAX_SHARDS. */
SHEAF_API sheaf_status_t sheaf_code_create(unsigned k, unsigned m, sheaf_matrix_t matrix,
                                           sheaf_code_t** code);
/* Parity shard i is the sum of rows[i * k + j] times data shard j, modulo the polynomial 0x11D. */
SHEAF_API sheaf_status_t sheaf_code_create_custom(unsigned k, unsigned m, const uint8_t* rows,
                                                  sheaf_code_t** code);
/* Safe while posted work still uses the code. */
SHEAF_API sheaf_status_t sheaf_code_destroy(sheaf_code_t* code);
/* Any output may be NULL. The rows last as long as the code. */
SHEAF_API sheaf_status_t sheaf_code_describe(const sheaf_code_t* code, unsigned* k, unsigned* m,
                                             const uint8_t** rows);

/* `shards` is k data, then m parity, of len bytes each and at any alignment. A shard that is
 * written must overlap no other. Arrays may be reused on return, and shards once the task is done.
 */
SHEAF_API sheaf_status_t sheaf_encode(sheaf_executor_t* ex, const sheaf_code_t* code,
                                      void* const* shards, size_t len);
/* Rebuilds each shard whose present[i] is 0 and whose pointer is not NULL. It trusts the others. */
SHEAF_API sheaf_status_t sheaf_reconstruct(sheaf_executor_t* ex, const sheaf_code_t* code,
                                           void* const* shards, const uint8_t* present, size_t len);

/* Brings the m parity shards up to date with a change to data shard `index`. Neither version of
 * that is written. */
SHEAF_API sheaf_status_t sheaf_update(sheaf_executor_t* ex, const sheaf_code_t* code,
                                      unsigned index, const void* old_data, const void* new_data,
                                      void* const* parity, size_t len);
/* Adds data shard `index` to the m parity shards, or with `first` not 0, starts them from it. Once
 * each shard has been given once, in any order, the parity is what sheaf_encode gives. */
SHEAF_API sheaf_status_t sheaf_accumulate(sheaf_executor_t* ex, const sheaf_code_t* code,
                                          unsigned index, const void* data, void* const* parity,
                                          size_t len, int first);

/* A matrix in host memory. Coefficient (i, j) is first[i * row_stride + j * column_stride]. */
typedef struct {
  const uint8_t* first;
  size_t rows;    /* both are at least 1, */
  size_t columns; /* and together at most SHEAF_MAX_SHARDS */
  size_t row_stride;
  size_t column_stride;
} sheaf_coefficients_t;

/* Flags. The first adds the products to the outputs. With the second the caller vouches for its
 * arguments, so Sheaf may skip its checks. On a short shard those take as long as the work. */
#define SHEAF_MULTIPLY_ADD 1u
#define SHEAF_MULTIPLY_UNCHECKED 2u

/* outputs[i] becomes the sum of coefficient (i, j) times inputs[j]. This needs no code. With one
 * row, the output may be exactly any of the inputs. Otherwise an output must overlap nothing else.
 * The matrix may be reused on return. */
SHEAF_API sheaf_status_t sheaf_multiply(sheaf_executor_t* ex, const sheaf_coefficients_t* matrix,
                                        const void* const* inputs, void* const* outputs, size_t len,
                                        unsigned flags);

/* One of these two, or from sheaf_locate, the index of a shard. Like a shard, a verdict lies in
 * memory that the executor's device can address, and is ready once the task is done. */
typedef int32_t sheaf_verdict_t;
#define SHEAF_VERDICT_INTACT (-1)
#define SHEAF_VERDICT_DAMAGED (-2)

/* Tells whether the parity matches the data. No shard is written. */
SHEAF_API sheaf_status_t sheaf_verify(sheaf_executor_t* ex, const sheaf_code_t* code,
                                      void* const* shards, size_t len, sheaf_verdict_t* verdict);
/* The same, but if damage to one shard explains every difference, the verdict is that shard. This
 * needs m >= 2. With m or more shards damaged, it may name one that is sound. */
SHEAF_API sheaf_status_t sheaf_locate(sheaf_executor_t* ex, const sheaf_code_t* code,
                                      void* const* shards, size_t len, sheaf_verdict_t* verdict);

/* Shard i of stripe s is the len bytes at base + s * stripe_stride + i * shard_stride. */
typedef struct {
  void* base;
  size_t len;
  size_t shard_stride;
  size_t count; /* of stripes */
  size_t stripe_stride;
} sheaf_stripes_t;

SHEAF_API sheaf_status_t sheaf_encode_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                              const sheaf_stripes_t* stripes);
/* Every stripe has lost the same shards. Rebuilds those whose wanted[i] is not 0, or all of them if
 * `wanted` is NULL. */
SHEAF_API sheaf_status_t sheaf_reconstruct_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                                   const sheaf_stripes_t* stripes,
                                                   const uint8_t* present, const uint8_t* wanted);
/* These write a verdict for each stripe. */
SHEAF_API sheaf_status_t sheaf_verify_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                              const sheaf_stripes_t* stripes,
                                              sheaf_verdict_t* verdicts);
SHEAF_API sheaf_status_t sheaf_locate_strided(sheaf_executor_t* ex, const sheaf_code_t* code,
                                              const sheaf_stripes_t* stripes,
                                              sheaf_verdict_t* verdicts);

/* ---- The caller's own GPU streams. `stream` is a cudaStream_t or hipStream_t on the device of a
 * GPU executor, and not under capture. These do not wait for the stream's work, but the first two
 * may wait for the executor's thread or for a place in its queue. ---- */

/* Later work on the stream waits until the ticket is done. */
SHEAF_API sheaf_status_t sheaf_stream_wait_ticket(sheaf_executor_t* ex, void* stream,
                                                  sheaf_ticket_t ticket);
/* Later tasks and tickets wait for all that is on the stream now. This takes a place in a queue. */
SHEAF_API sheaf_status_t sheaf_executor_wait_stream(sheaf_executor_t* ex, void* stream);

/* Events and gates take only their device from the executor, and may outlive it. */
typedef struct sheaf_event sheaf_event_t;
typedef struct sheaf_gate sheaf_gate_t;

SHEAF_API sheaf_status_t sheaf_event_create(sheaf_executor_t* ex, sheaf_event_t** event);
SHEAF_API sheaf_status_t sheaf_event_record(sheaf_event_t* event, void* stream);
/* SHEAF_IN_PROGRESS until the stream has reached the latest record. On HIP this, like
 * sheaf_gate_test, gives SHEAF_ERR_UNSUPPORTED while that stream is under capture. */
SHEAF_API sheaf_status_t sheaf_event_test(const sheaf_event_t* event);
/* The cudaEvent_t or hipEvent_t. The caller may record and wait on it, but not destroy it. */
SHEAF_API sheaf_status_t sheaf_event_native(const sheaf_event_t* event, void** native);
SHEAF_API sheaf_status_t sheaf_event_destroy(sheaf_event_t* event);

/* Later work on the stream waits until the gate is opened. So does anything that waits for the
 * whole device, such as cudaFree. Tasks on other streams still run. The first gate on a device
 * loads Sheaf's kernels, which may wait for the device, unless a THREAD or PERSISTENT executor has
 * done that. A gate that might hang is refused with SHEAF_ERR_UNSUPPORTED: on CUDA, it needs
 * CUDA_MODULE_LOADING=EAGER and at least three hardware queues. */
SHEAF_API sheaf_status_t sheaf_gate_create(sheaf_executor_t* ex, void* stream, sheaf_gate_t** gate);
/* SHEAF_IN_PROGRESS until the stream's earlier work is done. */
SHEAF_API sheaf_status_t sheaf_gate_test(const sheaf_gate_t* gate);
/* For good, whether or not the stream has reached it. Destroy opens it too. */
SHEAF_API sheaf_status_t sheaf_gate_open(sheaf_gate_t* gate);
SHEAF_API sheaf_status_t sheaf_gate_destroy(sheaf_gate_t* gate);

/* ---- Memory on an executor's device, for programs that include no GPU header ---- */

/* Aligned to at least 64 bytes. A size of 0 gives NULL. The memory may outlive the executor. */
SHEAF_API sheaf_status_t sheaf_mem_alloc(sheaf_executor_t* ex, size_t bytes, void** ptr);
/* Waits for posted work, then frees. Any executor of the same back end and device will do. */
SHEAF_API sheaf_status_t sheaf_mem_free(sheaf_executor_t* ex, void* ptr);
/* Copies after posted work, and is done on return. Either side may be host or device memory. */
SHEAF_API sheaf_status_t sheaf_mem_copy(sheaf_executor_t* ex, void* dst, const void* src,
                                        size_t bytes);

/* ---- Questions about the library and the machine ---- */

/* The installed library's SHEAF_VERSION, and the same as "major.minor.patch". */
SHEAF_API unsigned sheaf_version(void);
SHEAF_API const char* sheaf_version_string(void);

/* With no device, gives SHEAF_ERR_NO_DEVICE, and sheaf_last_error() has the reason. */
SHEAF_API sheaf_status_t sheaf_device_count(sheaf_backend_t backend, int* count);
/* The ordinal that SHEAF_CURRENT_DEVICE stands for on this thread. */
SHEAF_API sheaf_status_t sheaf_current_device(sheaf_backend_t backend, int* device);
/* Writes at most `size` bytes, the final NUL included. */
SHEAF_API sheaf_status_t sheaf_device_name(sheaf_backend_t backend, int device, char* name,
                                           size_t size);
/* The instruction set that CPU work uses, spelled as SHEAF_CPU_ISA takes it. */
SHEAF_API sheaf_status_t sheaf_cpu_isa(const char** name);

/* How the CPU multiplies in erasure coding: "gfni" or "tables". */
SHEAF_API sheaf_status_t sheaf_cpu_coding_method(const char** name);

/* Lower-case names, such as "cuda", "bfloat16" and "sum". NULL for an unknown value. The name of a
 * registered operator lasts until that is released. */
SHEAF_API const char* sheaf_backend_name(sheaf_backend_t backend);
SHEAF_API const char* sheaf_dtype_name(sheaf_dtype_t dtype);
SHEAF_API const char* sheaf_op_name(sheaf_op_t op);
SHEAF_API const char* sheaf_matrix_name(sheaf_matrix_t matrix);
SHEAF_API const char* sheaf_format_name(sheaf_format_t format);
/* Bytes in one element. 0 for an unknown type. */
SHEAF_API size_t sheaf_dtype_size(sheaf_dtype_t dtype);
/* 1 if the operator fits the type, else 0. */
SHEAF_API int sheaf_op_supported(sheaf_dtype_t dtype, sheaf_op_t op);

SHEAF_API const char* sheaf_status_string(sheaf_status_t status);
/* This thread's last failure: which argument, its value, and what is allowed. */
SHEAF_API const char* sheaf_last_error(void);

#ifdef __cplusplus
}
#endif

#endif /* SHEAF_SHEAF_H */
