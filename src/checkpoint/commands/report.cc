#include "report.h"

#include <iomanip>
#include <sstream>

namespace sheaf::checkpoint {
namespace {

std::string as_json(const std::string& text) {
  std::ostringstream json;
  json << std::quoted(text);
  return json.str();
}

void append_item(std::string* list, const std::string& json) {
  list->append(list->empty() ? "" : ", ").append(json);
}

}  // namespace

void Report::print(FILE* stream, const std::string& line) {
  if (job_.rank() != 0) return;
  if (std::exchange(percent_shown_, -1) >= 0) std::fputc('\n', stderr);
  std::fprintf(stream, "%s%s\n", stream == stderr ? "sheaf_checkpoint: " : "", line.c_str());
  std::fflush(stream);
}

void Report::say(const std::string& line) {
  is_json_ ? append_item(&messages_, as_json(line)) : print(stdout, line);
}

void Report::warn(const std::string& line) {
  append_item(&warnings_, as_json(line));
  print(stderr, "warning: " + line);
}

void Report::fail(const std::string& line) {
  set("error", line);
  print(stderr, line);
}

void Report::add_field(const char* key, const std::string& json) {
  append_item(&fields_, as_json(key) + ": " + json);
}

void Report::set(const char* key, const std::string& text) { add_field(key, as_json(text)); }
void Report::set(const char* key, uint64_t number) { add_field(key, std::to_string(number)); }

void Report::set(const char* key, const std::vector<int>& ranks) {
  std::string list;
  for (const int rank : ranks) append_item(&list, std::to_string(rank));
  add_field(key, "[" + list + "]");
}

void Report::say_for_each(const std::vector<std::string>& lines, bool are_warnings) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  job_.share(text, [&](int rank, const std::string& given) {
    std::istringstream all(job_.rank() == 0 ? given : "");
    for (std::string line; std::getline(all, line);) {
      line.insert(0, "rank " + std::to_string(rank) + ": ");
      are_warnings ? warn(line) : say(line);
    }
  });
}

void Report::show_progress_of(sheaf_mpi_params_t* params) {
  if (job_.rank() != 0) return;
  params->context = &percent_shown_;
  params->progress = [](void* shown, uint64_t done, uint64_t total) {
    const int percent =
        static_cast<int>(100.0 * static_cast<double>(done) / static_cast<double>(total));
    if (std::exchange(*static_cast<int*>(shown), percent) != percent)
      std::fprintf(stderr, "\rsheaf_checkpoint: %3d%%", percent);
  };
}

void Report::finish() {
  add_field("messages", "[" + messages_ + "]");
  add_field("warnings", "[" + warnings_ + "]");
  if (is_json_) print(stdout, "{" + fields_ + "}");
}

}  // namespace sheaf::checkpoint
