/* Prints what this copy of Sheaf can do on this machine. */
#include <sheaf/sheaf.h>

#include <stdio.h>
#include <string.h>

#include "self_test.h"

static void print_devices(sheaf_backend_t backend) {
  const char* label = sheaf_backend_name(backend);
  int count = 0;
  if (sheaf_device_count(backend, &count) != SHEAF_OK) {
    printf("  %-5s %s\n", label, sheaf_last_error());
  }
  for (int device = 0; device < count; ++device) {
    char name[256];
    const int named = sheaf_device_name(backend, device, name, sizeof name) == SHEAF_OK;
    printf("  %-5s device %d: %s\n", label, device, named ? name : sheaf_last_error());
  }
}

static void print_types(void) {
  printf("  %-12s %5s", "type", "bytes");
  for (sheaf_op_t op = 0; sheaf_op_name(op) != NULL; ++op) printf(" %4s", sheaf_op_name(op));
  printf("\n");
  for (sheaf_dtype_t dtype = 0; sheaf_dtype_name(dtype) != NULL; ++dtype) {
    printf("  %-12s %5zu", sheaf_dtype_name(dtype), sheaf_dtype_size(dtype));
    for (sheaf_op_t op = 0; sheaf_op_name(op) != NULL; ++op) {
      printf(" %4s", sheaf_op_supported(dtype, op) ? "yes" : "-");
    }
    printf("\n");
  }
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "--version") == 0) {
    printf("Sheaf %s\n", sheaf_version_string());
    return fflush(stdout) == 0 ? 0 : 1;
  }
  if (argc == 2 && strcmp(argv[1], "--self-test") == 0) return run_self_test();
  if (argc > 1) {
    const int asked = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    if (!asked && argc > 2) fprintf(stderr, "sheaf_info: it takes one argument at most\n");
    if (!asked && argc == 2) fprintf(stderr, "sheaf_info: unknown argument '%s'\n", argv[1]);
    fprintf(asked ? stdout : stderr,
            "usage: sheaf_info [--version | --self-test]\n"
            "Prints Sheaf's version, instruction set, devices, types and operators.\n"
            "  --self-test  compares every instruction set and GPU with the scalar code, and\n"
            "               measures their bandwidth. The exit status is 1 if anything fails.\n");
    return asked ? 0 : 2;
  }

  const char* isa = NULL;
  const char* coding = NULL;
  if (sheaf_cpu_isa(&isa) != SHEAF_OK || sheaf_cpu_coding_method(&coding) != SHEAF_OK) {
    fprintf(stderr, "sheaf_info: %s\n", sheaf_last_error());
    return 1;
  }
  printf("Sheaf %s\nInstruction set: %s\nErasure coding by: %s\n\nBack ends:\n",
         sheaf_version_string(), isa, coding);
  for (sheaf_backend_t backend = 0; sheaf_backend_name(backend) != NULL; ++backend) {
    print_devices(backend);
  }
  printf("\nTypes and operators:\n");
  print_types();
  return fflush(stdout) == 0 ? 0 : 1;
}
