// sheaf_run: becomes a command, with Sheaf under the MPI and the UCC that it loads,
// or with Sheaf in the place of its ISA-L.
#include <getopt.h>
#include <strings.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "config.h"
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
    "usage: sheaf_run [OPTION...] -- COMMAND...\n"
    "Runs a command with Sheaf doing its reductions, under Open MPI, MPICH or UCC.\n"
    "Start it for every rank, with the same options:\n"
    "  mpirun -np 4 sheaf_run -- ./app\n"
    "  --report      as each process ends, print what Sheaf ran and its share of the calls\n"
    "  --isal        serve the command's erasure coding through ISA-L, and not its MPI\n"
    "  --no-groups   keep the MPI's own algorithms, also within a machine\n"
    "  --if-possible run the command as it is if Sheaf cannot serve it\n"
    "Each of these makes MPI give its reductions to UCC:\n"
    "  --use-ucc     the UCC that the command would load\n"
    "  --ucc PREFIX  that UCC\n"
    "  --gpu VENDOR  with Sheaf on those GPUs too, where it has not been tested on hardware\n"
    "The exit status is the command's; or 125 if sheaf_run fails, 126 if the command cannot\n"
    "run, and 127 if it is not found.\n";

struct Options {
  const char* answer = nullptr;  // to --help or --version
  Path prefix{};
  bool wants_ucc = false;
  bool wants_isal = false;
  bool wants_report = false;
  bool refuses_groups = false;
  bool may_go_unserved = false;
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

Options parse_options(int argc, char** argv) {
  static constexpr option kOptions[] = {
      {"report", no_argument, nullptr, 'r'},      {"isal", no_argument, nullptr, 'i'},
      {"use-ucc", no_argument, nullptr, 'U'},     {"ucc", required_argument, nullptr, 'u'},
      {"gpu", required_argument, nullptr, 'g'},   {"help", no_argument, nullptr, 'h'},
      {"version", no_argument, nullptr, 'v'},     {"no-groups", no_argument, nullptr, 'n'},
      {"if-possible", no_argument, nullptr, 'p'}, {}};
  Options options;
  for (int letter = 0, index = 0;
       // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
       (letter = getopt_long(argc, argv, "+:h", kOptions, &index)) != -1;) {
    const std::string value = optarg != nullptr ? optarg : "none";
    if (letter == 'h') return {kHelp};
    if (letter == 'v') return {"sheaf_run " PACKAGE_VERSION "\n"};
    if (letter == '?') {
      const bool is_long = optopt == 0 || std::strncmp(argv[optind - 1], "--", 2) == 0;
      misused(
          "unknown option '" +
          (is_long ? std::string(argv[optind - 1]) : std::string{'-', static_cast<char>(optopt)}) +
          "'");
    }
    if (letter == ':') misused(std::string(argv[optind - 1]) + " needs a value");
    if (value.empty() || value == "--")
      misused(std::string("--") + kOptions[index].name + " needs a value");
    if (letter == 'u') options.prefix = value;
    if (letter == 'g') request_gpu(value);
    (letter == 'r'   ? options.wants_report
     : letter == 'i' ? options.wants_isal
     : letter == 'n' ? options.refuses_groups
     : letter == 'p' ? options.may_go_unserved
                     : options.wants_ucc) = true;
  }
  if (optind >= argc) misused("there is no command to run");
  options.command = argv + optind;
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

void serve_ucc(const Options& options, const Path& program, const Libraries& linked, const Mpi& mpi,
               bool is_served_otherwise) {
  const Path ucc =
      options.prefix.empty() ? find_ucc_for(program, linked, mpi) : find_ucc_under(options.prefix);
  if (ucc.empty() && options.wants_ucc)
    throw std::runtime_error("no UCC was found: " + why_no_ucc(program, mpi));
  if (ucc.empty() && is_served_otherwise) return;
  if (ucc.empty()) {
    throw std::runtime_error(
        "there is nothing for Sheaf to serve, since it needs Open MPI, UCC, or an MPICH whose "
        "headers it was built with, and no UCC was found: " +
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

// Gives whether it does. Reductions that go to UCC stay there.
bool serve_collectives(const Options& options, const Libraries& linked, const Mpi& mpi) {
  if (options.refuses_groups || options.wants_ucc) return false;
  const Path interposer = own_folders().collectives /
                          (mpi.is_open_mpi() ? "libsheaf_open_mpi.so" : "libsheaf_mpich.so");
  const bool suits = mpi.is_open_mpi() ? !is_ucc_on_in_open_mpi(mpi.library)
                                       : mpi.is_mpich() && !is_ucc_on_in_mpich();
  if (!suits || !is_file(interposer)) return false;
  preload_interposer(interposer, linked);
  return true;
}

void serve_mpi(const Options& options, const Path& program, const Libraries& linked) {
  const Mpi mpi = find_mpi_for(program, linked);
  // A script may load an Open MPI that was not found, and no other library reads the option.
  if (mpi.is_open_mpi() || !mpi.is_linked)
    add_component_folder(mpi.library, own_folders().open_mpi);
  if (mpi.is_open_mpi()) check_loads(own_folders().open_mpi / "mca_op_sheaf.so");
  const bool is_served = serve_collectives(options, linked, mpi) || mpi.is_open_mpi() ||
                         (options.refuses_groups && mpi.is_mpich());
  try {
    serve_ucc(options, program, linked, mpi, is_served);
  } catch (const std::exception& error) {
    if (options.wants_ucc || !is_served) throw;
    std::fprintf(stderr, "sheaf_run: only the MPI is served, and not UCC: %s\n", error.what());
  }
}

void set_up_routes(const Options& options, const Path& program) {
  const Libraries linked = libraries_of(program);
  if (options.wants_isal) preload_isal(linked);
  if (!options.wants_isal || options.wants_ucc) serve_mpi(options, program, linked);
  if (!options.wants_report) return;
  set_variable("SHEAF_REPORT", "yes");
  start_watcher();
}

int run(int argc, char** argv) {
  const Options options = parse_options(argc, argv);
  if (options.answer != nullptr)
    return std::fputs(options.answer, stdout) < 0 || std::fflush(stdout) != 0 ? kOwnFailure : 0;
  const Path program = find_program(options.command[0]);
  // Whatever a failed attempt has set must not reach the command.
  std::vector<char*> untouched;
  for (char** entry = environ; *entry != nullptr; ++entry) untouched.push_back(*entry);
  untouched.push_back(nullptr);
  bool is_served = true;
  try {
    if (!program.empty()) set_up_routes(options, program);
  } catch (const std::exception& error) {
    if (!options.may_go_unserved) throw;
    if (options.wants_report) std::fprintf(stderr, "sheaf_run: %s\n", error.what());
    is_served = false;
  }
  execvpe(options.command[0], options.command, is_served ? environ : untouched.data());
  const int error = errno;
  std::fprintf(stderr, "sheaf_run: cannot run '%s': %s\n", options.command[0],
               std::system_category().message(error).c_str());
  return error == ENOENT ? kNotFound : kCannotRun;
}

}  // namespace
}  // namespace sheaf::run

int main(int argc, char** argv) {
  try {
    return sheaf::run::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sheaf_run: %s\n", error.what());
    return sheaf::run::kOwnFailure;
  }
}
