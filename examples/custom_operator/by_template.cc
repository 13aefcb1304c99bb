// The template route: the functor is inlined into Sheaf's loops.
#include "rule.h"

sheaf_status_t register_argmax_by_template(sheaf_op_t* op) {
  return sheaf::register_operator<ArgMax>("argmax by template", op);
}
