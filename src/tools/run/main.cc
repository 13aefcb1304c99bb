// sheaf_run: becomes a command, with Sheaf's components in the Open MPI and the UCC that it loads,
// or with Sheaf in the place of its ISA-L.
#include <strings.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "find_ucc.h"
#include "mpich.h"
#include "open_mpi.h"
#include "overlay.h"
#include "own_files.h"
#include "preload.h"
#include "watcher.h"

namespace sheaf::run {
namespace {

// As env and timeout have them, apart from any status that a command is likely to give.
enum { kOwnFailure = 125, kCannotRun = 126, kNotFound = 127 };

constexpr char kHelp[] =
    "usage: sheaf_run [--report] [--use-ucc] [--ucc PREFIX] [--gpu cuda|rocm] -- COMMAND...\n"
    "       sheaf_run --isal [--report] -- COMMAND...\n"
    "Runs a command with Sheaf doing the arithmetic of its reductions, under Open MPI or UCC.\n"
    "Start it once for each rank:\n"
    "  mpirun -np 4 sheaf_run -- ./app\n"
    "  --report      as each process ends, print what Sheaf ran and its share of the calls\n"
    "  --isal        serve the command's erasure coding through ISA-L, and not its MPI\n"
    "By default no algorithm changes. Each of these makes MPI give its reductions to UCC:\n"
    "  --use-ucc     the UCC that the command would load\n"
    "  --ucc PREFIX  that UCC\n"
    "  --gpu VENDOR  with Sheaf on those GPUs too, where it has not been tested on hardware\n"
    "The exit status is the command's; or 125 if sheaf_run fails, 126 if the command cannot\n"
    "run, and 127 if it is not found.\n";

struct Options {
  Path prefix;
  bool wants_help = false;
  bool wants_ucc = false;
  bool wants_isal = false;
  bool wants_report = false;
  char** command = nullptr;
};

[[noreturn]] void misused(const std::string& how) {
  throw std::runtime_error(how + " (see --help)");
}

void request_gpu(const std::string& vendor) {
  const auto is = [&](const char* name) { return strcasecmp(vendor.c_str(), name) == 0; };
  if (!is("cuda") && !is("rocm") && !is("hip")) {
    misused("--gpu is '" + vendor + "'; the choices are cuda, rocm");
  }
  set_variable(is("cuda") ? "SHEAF_UCC_CUDA" : "SHEAF_UCC_ROCM", "yes");
  // A triggered collective needs a gate, which is refused under lazy loading.
  if (is("cuda")) set_default("CUDA_MODULE_LOADING", "EAGER");
}

Options read_options(char** arguments) {
  Options options;
  while (*arguments != nullptr && **arguments == '-') {
    const std::string word = *arguments++;
    const std::string name = word.substr(0, word.find('='));
    const auto value = [&] {
      std::string given = name != word ? word.substr(name.size() + 1) : "";
      if (name == word && *arguments != nullptr) given = *arguments++;
      if (given.empty() || given == "--") misused(name + " needs a value");
      return given;
    };
    if (word == "--") break;
    if (word == "--help" || word == "-h") return {{}, true};
    if (word == "--report" || word == "--isal") {
      (word == "--isal" ? options.wants_isal : options.wants_report) = true;
      continue;
    }
    options.wants_ucc = true;
    if (name == "--ucc") {
      options.prefix = value();
    } else if (name == "--gpu") {
      request_gpu(value());
    } else if (word != "--use-ucc") {
      misused("unknown option '" + word + "'");
    }
  }
  if (*arguments == nullptr) misused("there is no command to run");
  options.command = arguments;
  return options;
}

// Its host would pass over such a component in silence.
void check_loads(const Path& component) {
  const std::string lacks = what_is_missing_for(component);
  if (!lacks.empty()) throw std::runtime_error("Sheaf's component does not load there: " + lacks);
}

std::string why_no_ucc(const Path& program, const Mpi& mpi) {
  if (mpi.is_linked)
    return program.string() + " uses " + mpi.library.string() +
           ", which was built without it. If it loads one itself, give --ucc";
  return program.string() + " does not link " + kUccLibrary +
         ", and the loader knows of none; give --ucc PREFIX";
}

void serve_ucc(const Options& options, const Path& program, const Libraries& linked,
               const Mpi& mpi) {
  const Path ucc =
      options.prefix.empty() ? find_ucc_for(program, linked, mpi) : find_ucc_under(options.prefix);
  if (ucc.empty() && options.wants_ucc)
    throw std::runtime_error("no UCC was found: " + why_no_ucc(program, mpi));
  if (ucc.empty() && mpi.is_open_mpi()) return;
  if (ucc.empty()) {
    throw std::runtime_error(
        "there is nothing for Sheaf to serve, since it needs Open MPI or UCC, and no UCC was "
        "found: " +
        why_no_ucc(program, mpi));
  }
  const Path overlay = make_overlay(ucc);
  check_loads(overlay / "ucc/libucc_ec_sheaf_cpu.so");
  preload_ucc(overlay, linked);
  if (!options.wants_ucc) return;
  turn_on_ucc_in_open_mpi();
  // An MPICH that lacks UCC would only lose its device's collectives.
  if (!mpi.is_open_mpi() &&
      (mpi.library.empty() || libraries_of(mpi.library).count(kUccLibrary) != 0))
    turn_on_ucc_in_mpich();
}

void serve_mpi(const Options& options, const Path& program, const Libraries& linked) {
  const Mpi mpi = find_mpi_for(program, linked);
  // A script may load an Open MPI that was not found, and no other library reads the option.
  if (mpi.is_open_mpi() || !mpi.is_linked)
    add_component_folder(mpi.library, own_folders().open_mpi);
  if (mpi.is_open_mpi()) check_loads(own_folders().open_mpi / "mca_op_sheaf.so");
  try {
    serve_ucc(options, program, linked, mpi);
  } catch (const std::exception& error) {
    if (options.wants_ucc || !mpi.is_open_mpi()) throw;
    std::fprintf(stderr, "sheaf_run: only Open MPI is served, and not UCC: %s\n", error.what());
  }
}

void prepare(const Options& options, const Path& program) {
  const Libraries linked = libraries_of(program);
  if (options.wants_isal) preload_isal(linked);
  if (!options.wants_isal || options.wants_ucc) serve_mpi(options, program, linked);
  if (!options.wants_report) return;
  set_variable("SHEAF_REPORT", "yes");
  start_watcher();
}

int run(char** arguments) {
  const Options options = read_options(arguments);
  if (options.wants_help) return std::fputs(kHelp, stdout) < 0 ? kOwnFailure : 0;
  const Path program = find_program(options.command[0]);
  if (!program.empty()) prepare(options, program);
  execvp(options.command[0], options.command);
  const int error = errno;
  std::fprintf(stderr, "sheaf_run: cannot run '%s': %s\n", options.command[0],
               std::system_category().message(error).c_str());
  return error == ENOENT ? kNotFound : kCannotRun;
}

}  // namespace
}  // namespace sheaf::run

int main(int argc, char** argv) {
  try {
    return sheaf::run::run(argv + (argc > 0 ? 1 : 0));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sheaf_run: %s\n", error.what());
    return sheaf::run::kOwnFailure;
  }
}
