/* A program from outside the tree, which runs a reduction and an encode. */
#include <sheaf/sheaf.h>
#include <stdio.h>

int main(void) {
  uint8_t bytes[] = {1, 2, 3, 4, 0, 0};
  void* shards[] = {bytes, bytes + 1, bytes + 2, bytes + 3, bytes + 4, bytes + 5};
  uint8_t sum = 0;
  sheaf_code_t* code = NULL;
  if (sheaf_reduce_strided(NULL, &sum, bytes, bytes + 1, 3, 1, 1, SHEAF_UINT8, SHEAF_SUM, 1) !=
          SHEAF_OK ||
      sheaf_code_create(4, 2, SHEAF_MATRIX_ISAL_CAUCHY, &code) != SHEAF_OK ||
      sheaf_encode(NULL, code, shards, 1) != SHEAF_OK) {
    fprintf(stderr, "%s\n", sheaf_last_error());
    return 1;
  }
  printf("sum %d, parity %d %d\n", sum, bytes[4], bytes[5]);
  return sheaf_code_destroy(code);
}
