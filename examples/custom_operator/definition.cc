// What by_extern.cc declares.
#include "rule.h"

SHEAF_HOST_DEVICE Candidate choose_candidate(Candidate a, Candidate b) { return ArgMax{}(a, b); }
