#include "plugins/report.h"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace sheaf::plugins {

void say(const char* route, const char* text) {
  char who[32];
  std::snprintf(who, sizeof who, "process %d", getpid());
  for (const char* variable : {"SLURM_PROCID", "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"}) {
    if (const char* rank = secure_getenv(variable)) std::snprintf(who, sizeof who, "rank %s", rank);
  }
  std::fprintf(stderr, "sheaf: %s: %s: %s\n", who, route, text);
}

Choice read_choice(const char* variable) {
  const char* given = secure_getenv(variable);
  std::string value = given != nullptr ? given : "";
  for (char& letter : value) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  if (value.empty() || value == "auto") return Choice::kAuto;
  if (value == "yes") return Choice::kYes;
  if (value == "no") return Choice::kNo;
  throw std::runtime_error(std::string(variable) + " is \"" + given +
                           "\"; the choices are auto, yes, no");
}

void Tally::start() { process_ = getpid(); }

void Tally::report(const char* route, const char* stock) const {
  if (process_ != getpid()) return;
  char ran[64] = "nothing";
  if (own_tasks_ != 0) {
    std::snprintf(ran, sizeof ran, "%" PRIu64 " tasks of %" PRIu64 " bytes", own_tasks_.load(),
                  own_bytes_.load());
  }
  char text[160];
  std::snprintf(text, sizeof text, "Sheaf ran %s, and passed %" PRIu64 " to %s", ran,
                passed_tasks_.load(), stock);
  say(route, text);
  if (const char* file = secure_getenv(kSilenceFileVariable)) unlink(file);
}

}  // namespace sheaf::plugins
