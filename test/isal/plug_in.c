/* A plug-in that encodes with its host's tables. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

#include "stripe.h"

encode_t ec_encode_data;
void code_directly(struct Stripe* stripe);
void code_through_next(struct Stripe* stripe);
extern struct Stripe* for_constructor __attribute__((weak));

void code_directly(struct Stripe* stripe) { code(stripe, ec_encode_data); }

void code_through_next(struct Stripe* stripe) {
  code(stripe, (encode_t*)dlsym(RTLD_NEXT, "ec_encode_data"));
}

static void* code_in_thread(void* stripe) {
  code_directly(stripe);
  return NULL;
}

/* The loader's lock is held here, so the thread must not want it. */
__attribute__((constructor)) static void start(void) {
  pthread_t thread = 0;
  if (&for_constructor != NULL && for_constructor != NULL &&
      pthread_create(&thread, NULL, code_in_thread, for_constructor) == 0)
    pthread_join(thread, NULL);
}
