#include "mpich.h"

#include "system.h"

namespace sheaf::run {
namespace {

// MPICH reads each option under three names.
bool is_chosen(const std::string& option) {
  return is_set("MPIR_CVAR_" + option) || is_set("MPIR_PARAM_" + option) ||
         is_set("MPICH_" + option);
}

}  // namespace

void turn_on_ucc_in_mpich() {
  if (is_chosen("CH4_UCX_ENABLE_UCC") || is_chosen("CH4_UCC_ENABLE")) return;
  set_variable("MPIR_CVAR_CH4_UCX_ENABLE_UCC", "1");
  // UCC is part of MPICH's device, so this is the only way to keep it from the other collectives.
  for (const std::string collective :
       {"BARRIER", "BCAST", "GATHER", "GATHERV", "SCATTER", "SCATTERV", "ALLGATHER", "ALLGATHERV",
        "ALLTOALL", "ALLTOALLV"}) {
    const std::string option = collective + "_DEVICE_COLLECTIVE";
    if (!is_chosen(option)) set_variable("MPIR_CVAR_" + option, "0");
  }
}

}  // namespace sheaf::run
