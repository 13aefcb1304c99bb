/* Opens ISA-L by name, and forks while another thread makes the first look-up. Each child encodes.
 *
 * usage: by_name LIBRARY */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stripe.h"

static void* encode(void* library) {
  static struct Stripe stripe;
  prepare(&stripe, (make_t*)dlsym(library, "ec_init_tables"));
  code(&stripe, (encode_t*)dlsym(library, "ec_encode_data"));
  return is_right(&stripe, (product_t*)dlsym(library, "gf_mul")) ? library : NULL;
}

int main(int argc, char** argv) {
  void* library = dlopen(argv[argc - 1], RTLD_NOW);
  pthread_t thread = 0;
  if (library == NULL || pthread_create(&thread, NULL, encode, library) != 0) return 1;
  for (int i = 0; i < 12; ++i) {
    if (fork() == 0) _exit(encode(library) == NULL);
  }
  int failures = 0;
  for (int status = 0; wait(&status) > 0;) failures += status != 0;
  void* result = NULL;
  return pthread_join(thread, &result) != 0 || result == NULL || failures != 0;
}
