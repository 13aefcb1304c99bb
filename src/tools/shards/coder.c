#include "coder.h"

/* The verdict lies after the largest stripe. */
static size_t verdict_offset(const Split* split) {
  return ((split->k + split->m) * split->block_bytes + 63) / 64 * 64;
}

Coder open_coder(const Split* split, sheaf_backend_t backend) {
  Coder coder = {.split = *split};
  must(sheaf_code_create(split->k, split->m, (sheaf_matrix_t)split->matrix, &coder.code));
  coder.space = open_workspace(backend, verdict_offset(split) + sizeof(sheaf_verdict_t));
  coder.checksum = XXH3_createState();
  if (coder.checksum == NULL) die(kFailed, "the host is out of memory");
  XXH3_64bits_reset(coder.checksum);
  return coder;
}

void close_coder(const Coder* coder) {
  XXH3_freeState(coder->checksum);
  close_workspace(&coder->space);
  must(sheaf_code_destroy(coder->code));
}

static sheaf_stripes_t copy_to_device(const Coder* coder, size_t length) {
  const Workspace* space = &coder->space;
  const size_t bytes = (coder->split.k + coder->split.m) * length;
  must(sheaf_mem_copy(space->ex, space->device, space->host, bytes));
  return (sheaf_stripes_t){space->device, length, length, 1, 0};
}

void code_stripe(const Coder* coder, size_t length, const uint8_t* present) {
  const Workspace* space = &coder->space;
  const sheaf_stripes_t stripe = copy_to_device(coder, length);
  uint8_t wanted[SHEAF_MAX_SHARDS] = {0};
  memset(wanted, 1, coder->split.k);
  must(present == NULL
           ? sheaf_encode_strided(space->ex, coder->code, &stripe)
           : sheaf_reconstruct_strided(space->ex, coder->code, &stripe, present, wanted));
  const size_t bytes = (coder->split.k + coder->split.m) * length;
  must(sheaf_mem_copy(space->ex, space->host, space->device, bytes));
}

sheaf_verdict_t locate_damage(const Coder* coder, size_t length) {
  const Workspace* space = &coder->space;
  const sheaf_stripes_t stripe = copy_to_device(coder, length);
  void* on_device = (char*)space->device + verdict_offset(&coder->split);
  sheaf_verdict_t verdict;
  must(sheaf_locate_strided(space->ex, coder->code, &stripe, on_device));
  must(sheaf_mem_copy(space->ex, &verdict, on_device, sizeof verdict));
  return verdict;
}
