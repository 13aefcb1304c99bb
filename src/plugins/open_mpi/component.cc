// An `op` component for Open MPI, which keeps its own algorithms and calls this for their local
// step.
#include <cstdio>
#include <exception>
#include <optional>
#include <stdexcept>

#include "pairs.h"

namespace sheaf::open_mpi {
namespace {

constexpr int kAboveAllOthers = 100;

constexpr std::pair<const char*, sheaf_op_t> kOperators[] = {
    {"op_sum", SHEAF_SUM},
    {"op_prod", SHEAF_PROD},
    {"op_min", SHEAF_MIN},
    {"op_max", SHEAF_MAX},
    {"op_land", SHEAF_LAND},
    {"op_lor", SHEAF_LOR},
    {"op_lxor", SHEAF_LXOR},
    {"op_band", SHEAF_BAND},
    {"op_bor", SHEAF_BOR},
    {"op_bxor", SHEAF_BXOR},
    // Sheaf takes none of these two's datatypes, and only counts their calls.
    {"op_minloc", SHEAF_MIN},
    {"op_maxloc", SHEAF_MAX}};

std::optional<Host> host;
OwnModule modules[std::size(kOperators)];

// No exception may reach Open MPI.
template <class Action>
int unless_it_throws(Action action) {
  try {
    action();
    return kSuccess;
  } catch (const std::exception& error) {
    char text[1024];
    std::snprintf(text, sizeof text, "left to Open MPI's own operators: %s", error.what());
    plugins::say(kRoute, text);
    return kNotSupported;
  }
}

// With MPI_Session_init, Open MPI may start and finish several times.
int takes_part(bool, bool) {
  static const int answer = unless_it_throws([] {
    const bool reports = plugins::read_choice("SHEAF_REPORT") == plugins::Choice::kYes;
    const char* isa = nullptr;
    if (sheaf_cpu_isa(&isa) != SHEAF_OK) throw std::runtime_error(sheaf_last_error());
    host.emplace();
    if (reports) tally.start();
  });
  return answer;
}

// Every other module is in place by now, and ours is about to be.
int enable(Module* module, Operator* op) {
  return unless_it_throws([&] { install_pairs(*host, *op, static_cast<OwnModule*>(module)); });
}

Module* offer_module(Operator* op, int* priority) {
  // So many that Open MPI never frees the module, though one release lets go of it too often.
  constexpr int32_t kReferences = 1 << 30;
  Module* offered = nullptr;
  unless_it_throws([&] {
    for (size_t i = 0; i < std::size(kOperators); ++i) {
      if (!host->is_operator(op, kOperators[i].first)) continue;
      modules[i] = {{{host->module_class(), kReferences}, enable, op, {}},
                    kOperators[i].second,
                    {},
                    nullptr,
                    {}};
      offered = &modules[i];
    }
  });
  *priority = kAboveAllOthers;
  return offered;
}

[[gnu::destructor]] void report() { tally.report(); }

}  // namespace

extern "C" {
SHEAF_API Component mca_op_sheaf_component = {
    {2, 1, 0},
    "ompi",
    {},
    "op",
    {1, 0, 0},
    "sheaf",
    {SHEAF_VERSION_MAJOR, SHEAF_VERSION_MINOR, SHEAF_VERSION_PATCH},
    {},
    {},
    {},
    takes_part,
    offer_module};
}

}  // namespace sheaf::open_mpi
