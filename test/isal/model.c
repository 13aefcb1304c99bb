/* A model of ISA-L's encoder and its dispatcher, in plain C. It emulates the GFNI forms on any
 * x86-64 processor.
 *
 * MATRICES is 0 for tables of nibbles, 1 for those of 2.31, and 4 for those of 2.32. With another
 * POLYNOMIAL it only looks like ISA-L. */
#include "stripe.h"

#ifndef MATRICES
#define MATRICES 0
#endif
#ifndef POLYNOMIAL
#define POLYNOMIAL 0x1D
#endif

enum { kTableBytes = MATRICES == 1 ? 8 : 32 };

product_t gf_mul;
make_t ec_init_tables;
encode_t ec_encode_data_base;

unsigned char gf_mul(unsigned char a, unsigned char b) {
  unsigned char product = 0;
  for (; b != 0; b >>= 1, a = (unsigned char)(a << 1 ^ (a >> 7) * POLYNOMIAL))
    product ^= (b & 1) * a;
  return product;
}

static unsigned char entry(unsigned char coefficient, int at) {
  if (MATRICES == 0) return gf_mul(coefficient, at < 16 ? at : (at - 16) << 4);
  unsigned char row = 0;
  for (int bit = 0; bit < 8; ++bit)
    row |= (gf_mul(coefficient, 1 << bit) >> (7 - at % 8) & 1) << bit;
  return row;
}

static unsigned char look_up(const unsigned char* table, unsigned char x) {
  if (MATRICES == 0) return table[x & 15] ^ table[16 + (x >> 4)];
  unsigned char product = 0;
  for (int bit = 0; bit < 8; ++bit) product |= __builtin_parity(table[7 - bit] & x) << bit;
  return product;
}

/* NOLINTBEGIN(readability-non-const-parameter): these are ISA-L's signatures. */
void ec_init_tables(int k, int rows, unsigned char* coefficients, unsigned char* tables) {
  for (int i = 0; i < k * rows * kTableBytes; ++i)
    tables[i] = entry(coefficients[i / kTableBytes], i % kTableBytes);
}

__attribute__((used)) static void encode(int len, int k, int rows, unsigned char* tables,
                                         unsigned char** data, unsigned char** coding) {
  for (int i = 0; i < rows * len; ++i) {
    unsigned char sum = 0;
    for (int j = 0; j < k; ++j)
      sum ^= look_up(tables + (i / len * k + j) * kTableBytes, data[j][i % len]);
    coding[i / len][i % len] = sum;
  }
}
/* NOLINTEND(readability-non-const-parameter) */
void ec_encode_data_base(int len, int k, int rows, unsigned char* tables, unsigned char** data,
                         unsigned char** coding) {
  encode(len, k, rows, tables, data, coding);
}

__asm__(
    ".pushsection .data\n"
    ".balign 8\n"
    "chosen: .quad first_call\n"
    ".popsection\n"
    ".pushsection .text\n"
    "choose: lea encode(%rip), %rax\n"
    "  mov %rax, chosen(%rip)\n"
    "  ret\n"
    "first_call: call choose\n"
    ".globl ec_encode_data\n"
    ".type ec_encode_data, @function\n"
    "ec_encode_data: endbr64\n"
    "  jmp *chosen(%rip)\n"
    ".popsection");
