/* Encodes a message as 4 data and 2 parity shards, loses two, and rebuilds them. */
#include <sheaf/sheaf.h>
#include <stdio.h>
#include <string.h>

enum { kData = 4, kParity = 2, kShardBytes = 8 };

int main(void) {
  char stripe[(kData + kParity) * kShardBytes] = "Any four shards restore this.";
  void* shards[kData + kParity];
  for (size_t i = 0; i < kData + kParity; ++i) shards[i] = stripe + i * kShardBytes;

  sheaf_code_t* code = NULL;
  sheaf_status_t status = sheaf_code_create(kData, kParity, SHEAF_MATRIX_ISAL_CAUCHY, &code);
  if (status == SHEAF_OK) status = sheaf_encode(NULL, code, shards, kShardBytes);

  const uint8_t present[kData + kParity] = {0, 1, 0, 1, 1, 1};
  memset(shards[0], 0, kShardBytes);
  memset(shards[2], 0, kShardBytes);
  if (status == SHEAF_OK) status = sheaf_reconstruct(NULL, code, shards, present, kShardBytes);

  sheaf_code_destroy(code);
  if (status != SHEAF_OK) {
    fprintf(stderr, "%s\n", sheaf_last_error());
    return 1;
  }
  puts(stripe);
  return 0;
}
