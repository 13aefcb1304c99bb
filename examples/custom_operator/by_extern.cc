// The extern route: this file knows only the function's name. A library could ship it so, in a
// static archive, and leave the definition to its user.
#include <sheaf/kernel/custom.h>

#include "argmax.h"

SHEAF_EXTERN_OPERATOR(ExternArgMax, Candidate, choose_candidate);

sheaf_status_t register_argmax_by_extern(sheaf_op_t* op) {
  return sheaf::register_operator<ExternArgMax>("argmax by extern", op);
}
