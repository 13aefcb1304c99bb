#include <sheaf/sheaf.h>
#include <stdio.h>

int main(void) {
  const float a[] = {1, 2, 3}, b[] = {10, 20, 30}, c[] = {100, 200, 300};
  const void* sources[] = {a, b, c};
  float sum[3];
  if (sheaf_reduce(NULL, sum, sources, 3, 3, SHEAF_FLOAT32, SHEAF_SUM, 1.0) != SHEAF_OK) {
    fprintf(stderr, "%s\n", sheaf_last_error());
    return 1;
  }
  printf("%g %g %g\n", sum[0], sum[1], sum[2]); /* 111 222 333 */
  return 0;
}
