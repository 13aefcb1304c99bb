// sheaf_checkpoint: its options and its exit status.
#include <getopt.h>
#include <sys/resource.h>
#include <unistd.h>

#include <charconv>
#include <csignal>

#include "checkpoint/commands/commands.h"

namespace sheaf::checkpoint {
namespace {

constexpr char kHelp[] =
    R"(usage: mpirun -np N sheaf_checkpoint COMMAND [OPTION]... --name NAME [PATTERN]...
       mpirun -np N sheaf_checkpoint COMMAND [OPTION]... PATH
Keeps parity beside a job's files, from which those of lost nodes can be rebuilt.
With --name, it covers whatever the patterns match on each node. Quote them: they take the shell's
wildcards. Without, PATH is one file or folder for each rank. In any of these, %r is the rank, and
%04r the same padded to 4 digits.
  protect  writes NAME.rankR.sheaf, or PATH.sheaf, for each rank
  restore  brings each rank its own from wherever the job's nodes hold it, and rebuilds what is
           missing or changed. What it replaces is kept as NAME.replaced-1. It needs no patterns
  verify   only reports
  --parity M       how many nodes may be lost (1)
  --survive ranks  only so many ranks may be lost, as on one machine (nodes)
  --group-size G   ranks that protect each other (chosen from the layout)
  --node NAME      ranks that give one name fail together (those of one machine)
  --json           print the result as one JSON object
  --progress       show progress
  --help, --version
Exit status: 0 protected or restored, 1 failed, 2 bad usage, 3 repairable, 4 lost,
5 whole, but not protected as asked.
)";

struct Result {
  int status;
  const char* name;
};
constexpr Result kFailed{1, "failed"}, kBadUsage{2, "bad usage"};
// By Verdict.
constexpr Result kVerdicts[] = {{0, "intact"}, {5, "unprotected"}, {3, "repairable"}, {4, "lost"}};

[[noreturn]] void misused(const std::string& how) { refuse(how + " (see --help)"); }

unsigned parse_number(const std::string& option, const std::string& text) {
  unsigned value = 0;
  const std::from_chars_result read =
      std::from_chars(text.data(), text.data() + text.size(), value);
  if (read.ec == std::errc{} && *read.ptr == '\0' && value > 0) return value;
  misused(option + " is " + quote(text) + "; it must be a whole number from 1");
}

struct Options {
  // It reads all the options even after a bad one, so that --json holds for the error too.
  Options(int argc, char** argv) {
    static constexpr option kOptions[] = {{"parity", required_argument, nullptr, 'm'},
                                          {"group-size", required_argument, nullptr, 'g'},
                                          {"survive", required_argument, nullptr, 's'},
                                          {"node", required_argument, nullptr, 'n'},
                                          {"name", required_argument, nullptr, 'N'},
                                          {"json", no_argument, nullptr, 'j'},
                                          {"progress", no_argument, nullptr, 'p'},
                                          {"help", no_argument, nullptr, 'h'},
                                          {"version", no_argument, nullptr, 'v'},
                                          {}};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread yet
    for (int letter = 0; (letter = getopt_long(argc, argv, "-:h", kOptions, nullptr)) != -1;) {
      is_json |= letter == 'j';
      shows_progress |= letter == 'p';
      if (letter == 'h') answer = kHelp;
      if (letter == 'v') answer = std::string("sheaf_checkpoint ") + sheaf_version_string() + "\n";
      outcome.attempt([&] { add_option(letter, optarg != nullptr ? optarg : argv[optind - 1]); });
    }
    words.insert(words.end(), argv + optind, argv + argc);
    outcome.attempt([&] { check_words(); });
  }

  void add_option(int letter, const std::string& value) {
    sheaf_mpi_params_t& params = request.params;
    if (letter == '?')
      misused("unknown option " + quote(optopt != 0 && value[1] != '-'
                                            ? std::string{'-', static_cast<char>(optopt)}
                                            : value));
    if (letter == ':') misused(quote(value) + " needs a value");
    if (letter == 1) words.push_back(value);
    if (letter == 'm') params.parity = parse_number("--parity", value);
    if (letter == 'g') params.group_size = parse_number("--group-size", value);
    if (letter == 'n') params.node = optarg;
    if (letter == 'N') request.naming = {value, true};
    if (letter != 's') return;
    if (value != "nodes" && value != "ranks")
      misused("--survive is " + quote(value) + "; the choices are nodes, ranks");
    params.survive = value == "nodes" ? SHEAF_MPI_SURVIVE_NODES : SHEAF_MPI_SURVIVE_RANKS;
    request.has_survive = true;
  }

  void check_words() {
    if (words.empty()) misused("there is no command");
    if (words[0] != "protect" && words[0] != "restore" && words[0] != "verify")
      misused("the command is " + quote(words[0]) + "; the choices are protect, restore, verify");
    command = words[0];
    if (std::count(words.begin(), words.end(), "") != 0) misused("a pattern is empty");
    if (!request.naming.is_set) {
      if (words.size() != 2) misused(command + " takes one path, or --name and any patterns");
      request.naming.pattern = words[1];
      return;
    }
    const Path last = Path(request.naming.pattern).filename();
    if (last.empty() || last == "." || last == "..")
      misused("--name is " + quote(request.naming.pattern) + "; it must end in a name for files");
    request.patterns.assign(words.begin() + 1, words.end());
    if (command == "protect" && request.patterns.empty()) misused("protect needs a pattern");
  }

  Outcome outcome;
  std::string answer;  // to --help or --version
  std::vector<std::string> words;
  std::string command;
  Request request{};
  bool is_json = false;
  bool shows_progress = isatty(STDERR_FILENO) != 0;
};

Result perform(const Comm& world, Options& options, Report* report) {
  if (options.shows_progress) report->show_progress_of(&options.request.params);
  const Job job(world, options.request, report);
  if (options.command == "verify") return kVerdicts[static_cast<int>(verify(job))];
  if (options.command == "restore")
    return {0, restore(job) == Verdict::kIntact ? "restored" : "unprotected"};
  protect(job);
  return {0, "protected"};
}

int run(Options& options) {
  const Comm world(MPI_COMM_WORLD);
  Report report(world, options.is_json);
  report.set("command", options.command);
  Result result = kBadUsage;
  try {
    world.agree(options.outcome);
    const std::string form = options.command + (options.request.naming.is_set ? " --name" : "");
    const std::string first = world.broadcast(form, 0);
    world.together([&] {
      if (form != first) misused("its command is not " + first + ", as rank 0's is");
    });
    result = kFailed;
    result = perform(world, options, &report);
  } catch (const Failure& failure) {
    report.fail(failure.what());
    if (failure.status == SHEAF_ERR_UNRECOVERABLE)
      result = kVerdicts[static_cast<int>(Verdict::kLost)];
  }
  must_mpi(MPI_Barrier(world.get()));
  relock_folders();
  report.set("result", result.name);
  report.set("status", result.status);
  report.finish();
  return result.status;
}

}  // namespace
}  // namespace sheaf::checkpoint

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace sheaf::checkpoint;
  Options options(argc, argv);
  if (!options.answer.empty())
    return std::fputs(options.answer.c_str(), stdout) < 0 ? kFailed.status : 0;
  MPI_Init(&argc, &argv);
  // Beyond the limit on a file's size, a write must fail as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // Each folder that has to be unlocked takes a descriptor.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  int status = kFailed.status;
  try {
    status = run(options);
  } catch (const std::exception& error) {
    // The other ranks do not know of this one.
    std::fprintf(stderr, "sheaf_checkpoint: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  // No rank may exit before rank 0 has spoken, since the launcher then ends the others.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
