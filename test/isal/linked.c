/* Programs that link ISA-L, and are right without the drop-in. Each exits with 0 if it is right.
 *
 * usage: linked SCENE [ARGUMENT]... */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stripe.h"

make_t ec_init_tables;
encode_t ec_encode_data;
product_t gf_mul;
int gf_vect_mul(int len, unsigned char* table, void* source, void* destination);
void gf_vect_mul_init(unsigned char coefficient, unsigned char* table);
int xor_check(int vectors, int len, void** array);

struct Stripe* for_constructor = NULL;
static struct Stripe stripe;
static char** arguments;

static int encodes(void) {
  code(&stripe, ec_encode_data);
  return is_right(&stripe, gf_mul);
}

/* The arguments name a maker of tables, and a reader. */
static int mixes(void) {
  prepare(&stripe, (make_t*)dlsym(RTLD_DEFAULT, arguments[0]));
  code(&stripe, (encode_t*)dlsym(RTLD_DEFAULT, arguments[1]));
  return fwrite(stripe.shards, sizeof stripe.shards, 1, stdout) == 1;
}

static int plug_in_codes(int flags, const char* name) {
  ((void (*)(struct Stripe*))dlsym(dlopen("./plug_in.so", RTLD_NOW | flags), name))(&stripe);
  return is_right(&stripe, gf_mul);
}
static int deep_bound(void) { return plug_in_codes(RTLD_DEEPBIND, "code_directly"); }
static int through_next(void) { return plug_in_codes(0, "code_through_next"); }

static int in_constructor(void) {
  for_constructor = &stripe;
  return dlopen("./plug_in.so", RTLD_NOW) != NULL && is_right(&stripe, gf_mul);
}

/* Each argument is another ISA-L. They are used in turn, and then closed and opened again. */
static int with_others(void) {
  int right = 1;
  for (int round = 0; round < 2; ++round) {
    void* libraries[8];
    int n = 0;
    for (; arguments[n] != NULL; ++n) libraries[n] = dlopen(arguments[n], RTLD_NOW | RTLD_DEEPBIND);
    for (int i = 0; i < n; ++i) {
      prepare(&stripe, (make_t*)dlsym(libraries[i], "ec_init_tables"));
      code(&stripe, (encode_t*)dlsym(libraries[i], "ec_encode_data"));
      right &= is_right(&stripe, (product_t*)dlsym(libraries[i], "gf_mul"));
    }
    while (n-- > 0) dlclose(libraries[n]);
  }
  prepare(&stripe, ec_init_tables);
  return right && encodes();
}

static void* code_apart(void* unused) {
  static struct Stripe own;
  prepare(&own, ec_init_tables);
  code(&own, ec_encode_data);
  return unused;
}

static int forks(void) {
  pthread_t thread = 0;
  int right = pthread_create(&thread, NULL, code_apart, NULL) == 0;
  for (int i = 0; i < 24; ++i) {
    if (fork() == 0) _exit(!encodes());
  }
  for (int status = 0; wait(&status) > 0;) right &= status == 0;
  return right && pthread_join(thread, NULL) == 0;
}

#ifndef __SANITIZE_ADDRESS__
static volatile sig_atomic_t interrupts_malloc = 0;
static volatile sig_atomic_t is_in_handler = 0;

void* __libc_malloc(size_t size); /* NOLINT(*-reserved-identifier, *-identifier-naming) */
void* malloc(size_t size) {
  if (is_in_handler) abort();
  if (interrupts_malloc) raise(SIGUSR1);
  return __libc_malloc(size);
}

static void code_in_handler(int number) {
  is_in_handler = number;
  code(&stripe, ec_encode_data); /* NOLINT(bugprone-signal-handler): it is safe on ISA-L */
  is_in_handler = interrupts_malloc = 0;
}

static int in_malloc(void) {
  signal(SIGUSR1, code_in_handler);
  interrupts_malloc = 1;
  void* volatile memory = malloc(1);
  free(memory);
  return is_right(&stripe, gf_mul);
}
#endif

static void code_on_signal_stack(int number) {
  (void)number;
  code(&stripe, ec_encode_data); /* NOLINT(bugprone-signal-handler): it is safe on ISA-L */
}

/* The handler has 2 KiB beyond the kernel's frame. The first call binds the symbol. */
static int on_small_stack(void) {
  static unsigned char memory[64 << 10];
  const size_t size = sysconf(_SC_MINSIGSTKSZ) + 2048;
  const stack_t stack = {memory + sizeof memory - size, 0, size};
  const struct sigaction action = {.sa_handler = code_on_signal_stack, .sa_flags = SA_ONSTACK};
  int right = encodes() && sigaltstack(&stack, NULL) == 0 &&
              sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0;
  for (size_t i = 0; i < sizeof memory - size; ++i) right &= memory[i] == 0;
  return right && is_right(&stripe, gf_mul) && encodes();
}

static int without_descriptors(void) {
  const struct rlimit none = {0, 0};
  return setrlimit(RLIMIT_NOFILE, &none) == 0 && encodes();
}

static int multiplies_in_place(void) {
  unsigned char table[32];
  static _Alignas(32) unsigned char shard[kLen / 32 * 32];
  memcpy(shard, stripe.shards[0], sizeof shard);
  gf_vect_mul_init(77, table);
  int right = gf_vect_mul(sizeof shard, table, shard, shard) == 0;
  for (size_t i = 0; i < sizeof shard; ++i) right &= shard[i] == gf_mul(77, stripe.shards[0][i]);
  return right;
}

/* It prints the result of a length that is no multiple of 32, and what was written. */
static int multiplies_too_much(void) {
  static _Alignas(32) unsigned char source[8192];
  static _Alignas(32) unsigned char product[8192];
  unsigned char table[32];
  gf_vect_mul_init(77, table);
  memset(source, 1, sizeof source);
  for (int len = 100; len < 8192; len += 4000)
    printf("%d\n", gf_vect_mul(len, table, source, product));
  return fwrite(product, sizeof product, 1, stdout) == 1;
}

static int checks_until_ended(void) {
  static _Alignas(32) unsigned char zeros[3][4096];
  void* array[] = {zeros[0], zeros[1], zeros[2]};
  for (int i = 0; i < 1000; ++i) {
    if (xor_check(3, i < 750 ? 4096 : 64, array) != 0) return 0;
  }
  return raise(SIGTERM) != 0;
}

/* It detaches, and its descriptor 2 becomes a file of data. */
static int as_daemon(void) {
  return daemon(1, 0) == 0 && freopen("data", "w", stderr) != NULL && encodes();
}

#define SCENE(name) \
  { #name, name }
static const struct {
  const char* name;
  int (*is_right)(void);
} kScenes[] = {
#ifndef __SANITIZE_ADDRESS__
    SCENE(in_malloc),
#endif
    SCENE(encodes),
    SCENE(mixes),
    SCENE(deep_bound),
    SCENE(through_next),
    SCENE(in_constructor),
    SCENE(with_others),
    SCENE(forks),
    SCENE(as_daemon),
    SCENE(on_small_stack),
    SCENE(without_descriptors),
    SCENE(multiplies_in_place),
    SCENE(multiplies_too_much),
    SCENE(checks_until_ended)};

int main(int argc, char** argv) {
  arguments = argv + 2;
  prepare(&stripe, ec_init_tables);
  for (size_t i = 0; argc > 1 && i < sizeof kScenes / sizeof *kScenes; ++i) {
    if (strcmp(argv[1], kScenes[i].name) == 0) return !kScenes[i].is_right();
  }
  return 2;
}
