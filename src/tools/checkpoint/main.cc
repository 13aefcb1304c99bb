// sheaf_checkpoint: its options, its output and its exit status.
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <optional>

#include "commands.h"

namespace sheaf::checkpoint {
namespace {

enum ExitStatus { kDone = 0, kFailed = 1, kBadUsage = 2, kRepairable = 3, kLost = 4 };

constexpr char kHelp[] =
    "usage: mpirun -np N sheaf_checkpoint protect [--parity M] [--group-size G] [--node NAME] "
    "PATTERN\n"
    "       mpirun -np N sheaf_checkpoint restore [--node NAME] PATTERN\n"
    "       mpirun -np N sheaf_checkpoint verify [--node NAME] PATTERN\n"
    "Keeps parity beside each rank's file or folder, from which lost ones can be rebuilt. In\n"
    "PATTERN, %r is the rank, %04r the same padded to 4 digits, and all else is plain text.\n"
    "  protect  writes NAME.sheaf for each rank\n"
    "  restore  brings each rank its own from wherever the job's nodes hold it, and rebuilds what\n"
    "           is missing or changed. What it replaces is kept as NAME.replaced-1\n"
    "  verify   only reports\n"
    "  --parity M      how many ranks of a group may be lost (1)\n"
    "  --group-size G  ranks that protect each other, on different nodes where possible (8)\n"
    "  --node NAME     ranks that give one name fail together (by default, those of one machine)\n"
    "  --progress      show progress even where there is no terminal\n"
    "Exit status: 0 done or intact, 1 failed, 2 bad usage, 3 repairable, 4 lost.\n";

bool speaks = false;
int percent_shown = -1;

void show_progress(void*, uint64_t done, uint64_t total) {
  const int percent =
      static_cast<int>(100.0 * static_cast<double>(done) / static_cast<double>(total));
  if (std::exchange(percent_shown, percent) != percent)
    std::fprintf(stderr, "\rsheaf_checkpoint: %3d%%", percent);
}

void say(FILE* stream, const std::string& line) {
  if (!speaks) return;
  if (std::exchange(percent_shown, -1) >= 0) std::fputc('\n', stderr);
  std::fprintf(stream, "%s%s\n", stream == stderr ? "sheaf_checkpoint: " : "", line.c_str());
  std::fflush(stream);
}

// Before MPI starts. nullptr if no launcher has said.
const char* rank_from_launcher() {
  for (const char* variable : {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* rank = secure_getenv(variable)) return rank;
  }
  return nullptr;
}

// A launcher gives each rank a pipe, so the terminal to look for is the launcher's.
bool is_watched() {
  std::error_code ignored;
  const std::string device =
      std::filesystem::read_symlink("/proc/" + std::to_string(getppid()) + "/fd/2", ignored);
  struct stat own {};
  const bool is_forwarded =
      fstat(STDERR_FILENO, &own) == 0 && S_ISFIFO(own.st_mode) && rank_from_launcher() != nullptr;
  return isatty(STDERR_FILENO) != 0 ||
         (is_forwarded && (device.rfind("/dev/pts/", 0) == 0 || device.rfind("/dev/tty", 0) == 0));
}

[[noreturn]] void misused(const std::string& how) {
  throw mpi::Failure(SHEAF_ERR_INVALID_ARG, how + " (see --help)");
}

unsigned read_number(const std::string& option, const std::string& text) {
  unsigned value = 0;
  const std::from_chars_result read =
      std::from_chars(text.data(), text.data() + text.size(), value);
  if (read.ec == std::errc{} && *read.ptr == '\0' && value > 0) return value;
  misused(option + " is '" + text + "'; it must be a whole number from 1");
}

struct Options {
  explicit Options(char** arguments) {
    std::vector<std::string> words;
    std::string protect_option;
    for (bool takes_options = true; *arguments != nullptr;) {
      const std::string word = *arguments++;
      const std::string name = word.substr(0, word.find('='));
      const auto value = [&] {
        if (name != "--node") protect_option = name;
        if (name == word && *arguments == nullptr) misused(name + " needs a value");
        return name != word ? word.substr(name.size() + 1) : std::string(*arguments++);
      };
      if (!takes_options || word.size() < 2 || word[0] != '-') {
        words.push_back(word);
      } else if (word == "--") {
        takes_options = false;
      } else if (word == "--progress") {
        shows_progress = true;
      } else if (name == "--parity") {
        parity = read_number(name, value());
      } else if (name == "--group-size") {
        group_size = read_number(name, value());
      } else if (name == "--node") {
        node = value();
      } else {
        misused("unknown option '" + word + "'");
      }
    }
    if (words.empty()) misused("there is no command");
    command = words[0];
    if (command != "protect" && command != "restore" && command != "verify") {
      misused("the command is '" + command + "'; the choices are protect, restore, verify");
    }
    if (words.size() != 2 || words[1].empty()) misused(command + " takes one pattern");
    if (command != "protect" && !protect_option.empty())
      misused(protect_option + " is only for protect");
    pattern = words[1];
  }

  std::string command;
  std::string pattern;
  unsigned parity = 1;
  unsigned group_size = 0;
  std::optional<std::string> node;
  bool shows_progress = false;
};

ExitStatus perform(const mpi::Comm& world, const Options& options) {
  const bool shows_progress = speaks && (options.shows_progress || is_watched());
  const sheaf_mpi_params_t params{sizeof params,
                                  options.parity,
                                  options.group_size,
                                  options.node ? options.node->c_str() : nullptr,
                                  shows_progress ? show_progress : nullptr,
                                  nullptr};
  const Job job{world, options.pattern, own_names(world, options.pattern), params, say};
  if (options.command == "verify") {
    const sheaf_status_t verdict = verify(job);
    return verdict == SHEAF_OK ? kDone : verdict == SHEAF_ERR_CORRUPT ? kRepairable : kLost;
  }
  options.command == "protect" ? protect(job) : restore(job);
  return kDone;
}

ExitStatus run(char** arguments) {
  const mpi::Comm world(MPI_COMM_WORLD);
  speaks = world.rank() == 0;
  ExitStatus on_failure = kBadUsage;
  try {
    std::optional<Options> options;
    world.together([&] { options.emplace(arguments); });
    const std::string command = world.broadcast(options->command, 0);
    world.together([&] {
      if (options->command != command)
        misused("its command is not " + command + ", as rank 0's is");
    });
    on_failure = kFailed;
    return perform(world, *options);
  } catch (const mpi::Failure& failure) {
    say(stderr, failure.what());
    return failure.status == SHEAF_ERR_UNRECOVERABLE ? kLost : on_failure;
  }
}

}  // namespace
}  // namespace sheaf::checkpoint

int main(int argc, char** argv) {
  using namespace sheaf::checkpoint;
  for (int i = 1; i < argc && std::string_view(argv[i]) != "--"; ++i) {
    if (std::string_view(argv[i]) != "--help" && std::string_view(argv[i]) != "-h") continue;
    const char* rank = rank_from_launcher();
    return (rank == nullptr || std::string_view(rank) == "0") && std::fputs(kHelp, stdout) < 0
               ? kFailed
               : kDone;
  }
  MPI_Init(&argc, &argv);
  // Beyond the limit on a file's size, a write must fail as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  int status = kFailed;
  try {
    status = run(argv + 1);
  } catch (const std::exception& error) {
    // The other ranks do not know of this one.
    std::fprintf(stderr, "sheaf_checkpoint: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, kFailed);
  }
  // No rank may exit before rank 0 has spoken, since the launcher then ends the others.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
