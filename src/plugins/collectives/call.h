/* What the interposer hands to a route. It names no MPI type, since the interposer has no mpi.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Holds a handle of any MPI. Where those are ints, the upper bits mean nothing. */
typedef intptr_t sheaf_handle_t;

typedef enum { kAllreduce, kReduce, kReduceScatter, kReduceScatterBlock } sheaf_collective_t;

typedef struct {
  sheaf_collective_t collective;
  const void* send;
  void* receive;
  sheaf_handle_t datatype;
  sheaf_handle_t op;
  sheaf_handle_t communicator;
  int64_t count;
  /* A reduce-scatter has one of these in the place of a count. */
  const int* counts;
  const int64_t* large_counts;
  int root;
} sheaf_call_t;

/* MPI_Comm_free or MPI_Comm_disconnect. */
typedef int (*sheaf_free_t)(void* communicator);

/* A route exports one of these, as sheaf_route. */
typedef struct {
  /* Gives false if the call is the MPI's, and otherwise its MPI error code in `result`. */
  bool (*serve)(const sheaf_call_t* call, int* result);
  int (*free_through)(sheaf_free_t next, void* communicator);
} sheaf_route_t;
