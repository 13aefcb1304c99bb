/* An argmax for Sheaf, made in two ways. Each gives an operator over Candidate. */
#ifndef ARGMAX_H
#define ARGMAX_H

#include <sheaf/sheaf.h>

typedef struct {
  float value;
  int32_t index;
} Candidate;

#ifdef __cplusplus
extern "C" {
#endif

sheaf_status_t register_argmax_by_template(sheaf_op_t* op);
sheaf_status_t register_argmax_by_extern(sheaf_op_t* op);

#ifdef __cplusplus
}
#endif

#endif
