/* A stripe for programs on ISA-L's API, long enough for Sheaf to serve, and its right parity. */
#pragma once

#include <string.h>

enum { kData = 5, kParity = 3, kLen = 8200 };

typedef void make_t(int k, int rows, unsigned char* coefficients, unsigned char* tables);
typedef void encode_t(int len, int k, int rows, unsigned char* tables, unsigned char** data,
                      unsigned char** coding);
typedef unsigned char product_t(unsigned char a, unsigned char b);

struct Stripe {
  unsigned char rows[kParity * kData];
  unsigned char tables[32 * kParity * kData];
  unsigned char shards[kData + kParity][kLen];
};

static inline void prepare(struct Stripe* stripe, make_t* make) {
  memset(stripe, 0, sizeof *stripe);
  for (int i = 0; i < kParity * kData; ++i) stripe->rows[i] = (unsigned char)(37 * i + 2);
  for (int i = 0; i < kData * kLen; ++i)
    stripe->shards[i / kLen][i % kLen] = (unsigned char)(i * i / 7);
  make(kData, kParity, stripe->rows, stripe->tables);
}

static inline void code(struct Stripe* stripe, encode_t* encode) {
  unsigned char* pointers[kData + kParity];
  for (int i = 0; i < kData + kParity; ++i) pointers[i] = stripe->shards[i];
  encode(kLen, kData, kParity, stripe->tables, pointers, pointers + kData);
}

static inline int is_right(const struct Stripe* stripe, product_t* product) {
  for (int i = 0; i < kParity * kLen; ++i) {
    unsigned char sum = 0;
    for (int j = 0; j < kData; ++j)
      sum ^= product(stripe->rows[i / kLen * kData + j], stripe->shards[j][i % kLen]);
    if (stripe->shards[kData + i / kLen][i % kLen] != sum) return 0;
  }
  return 1;
}
