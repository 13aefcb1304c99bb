// sheaf_run: becomes a command, with Sheaf's components in the UCC that it loads.
#include <strings.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "find_ucc.h"
#include "open_mpi.h"
#include "overlay.h"

namespace sheaf::run {
namespace {

// As env and timeout have them, apart from any status that a command is likely to give.
enum { kOwnFailure = 125, kCannotRun = 126, kNotFound = 127 };

constexpr char kHelp[] =
    "usage: sheaf_run [--ucc PREFIX] [--report] [--gpu cuda|rocm] -- COMMAND...\n"
    "Runs a command with Sheaf doing UCC's reductions. Start it once for each rank:\n"
    "  mpirun -np 4 sheaf_run -- ./app\n"
    "  --ucc PREFIX  use this UCC, and not the one that the command would load\n"
    "  --report      as each process exits, print how many tasks Sheaf ran\n"
    "  --gpu VENDOR  use Sheaf on those GPUs too, where it has not been tested on hardware\n"
    "The exit status is the command's; or 125 if sheaf_run fails, 126 if the command cannot\n"
    "run, and 127 if it is not found.\n";

struct Options {
  Path prefix;
  bool wants_help = false;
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
  // Under lazy loading, any kernel's first launch would wait for a gate, and stop our launches too.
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
    if (word == "--report") {
      set_variable("SHEAF_UCC_REPORT", "yes");
    } else if (name == "--ucc") {
      options.prefix = value();
    } else if (name == "--gpu") {
      request_gpu(value());
    } else {
      misused("unknown option '" + word + "'");
    }
  }
  if (*arguments == nullptr) misused("there is no command to run");
  options.command = arguments;
  return options;
}

// It takes the place of any other UCC, and comes after the rest, of which some must be first. So
// must AddressSanitizer.
void preload(const Path& library, const std::map<std::string, Path>& linked) {
  std::string list;
  for (const auto& entry : linked) {
    if (entry.first.rfind("libasan.so", 0) == 0) list += entry.first + ":";
  }
  for (const std::string& other : split(variable("LD_PRELOAD"), " :")) {
    if (Path(other).filename().native().rfind("libucc.so", 0) != 0) list += other + ":";
  }
  set_variable("LD_PRELOAD", list + library.native());
}

void prepare(const Options& options, const Path& program) {
  const Path ucc = options.prefix.empty() ? find_ucc_for(program) : find_ucc_under(options.prefix);
  const Path overlay = make_overlay(ucc);
  // UCC would pass over such a component in silence.
  const std::string lacks = what_is_missing_for(overlay / "ucc/libucc_ec_sheaf_cpu.so");
  if (!lacks.empty()) throw std::runtime_error("Sheaf's component does not load there: " + lacks);
  const std::map<std::string, Path> linked = libraries_of(program);
  // UCX catches SIGHUP once it is loaded, which must not change a program that would not load it.
  if (linked.count("libucs.so.0") == 0) set_default("UCX_DEBUG_SIGNO", "0");
  preload(overlay / kUccLibrary, linked);
  turn_on_ucc_collectives();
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
