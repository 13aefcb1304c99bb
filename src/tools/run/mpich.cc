#include "mpich.h"

#include <optional>

#include "system.h"

namespace sheaf::run {
namespace {

// MPICH reads each option under three names.
std::optional<std::string> value_of(const std::string& option) {
  for (const std::string prefix : {"MPIR_CVAR_", "MPIR_PARAM_", "MPICH_"}) {
    if (is_set(prefix + option)) return variable(prefix + option);
  }
  return std::nullopt;
}

std::optional<std::string> ucc_switch() {
  const std::optional<std::string> value = value_of("CH4_UCX_ENABLE_UCC");
  return value ? value : value_of("CH4_UCC_ENABLE");
}

}  // namespace

bool is_ucc_on_in_mpich() { return means_yes(ucc_switch().value_or("")); }

void turn_on_ucc_in_mpich() {
  if (ucc_switch()) return;
  set_variable("MPIR_CVAR_CH4_UCX_ENABLE_UCC", "1");
  // UCC is part of MPICH's device, so this is the only way to keep it from the other collectives.
  for (const std::string collective :
       {"BARRIER", "BCAST", "GATHER", "GATHERV", "SCATTER", "SCATTERV", "ALLGATHER", "ALLGATHERV",
        "ALLTOALL", "ALLTOALLV"}) {
    const std::string option = collective + "_DEVICE_COLLECTIVE";
    if (!value_of(option)) set_variable("MPIR_CVAR_" + option, "0");
  }
}

}  // namespace sheaf::run
