// What a command tells its user. Rank 0 speaks for all: in lines as they come, or in one JSON
// object at the end. Texts hold only printable characters, since all names in them are quoted.
#pragma once

#include <sheaf/sheaf_mpi.h>

#include "checkpoint/parity/comm.h"

namespace sheaf::checkpoint {

class Report {
 public:
  Report(const Comm& job, bool is_json) : job_(job), is_json_(is_json) {}

  // Every rank gives the same to these.
  void say(const std::string& line);
  void warn(const std::string& line);
  void fail(const std::string& line);
  // Only for JSON.
  void set(const char* key, const std::string& text);
  void set(const char* key, uint64_t number);
  void set(const char* key, const std::vector<int>& ranks);

  // Collective. Each rank gives its own.
  void say_for_each(const std::vector<std::string>& lines, bool are_warnings = false);

  void show_progress_of(sheaf_mpi_params_t* params);
  void finish();

 private:
  void print(FILE* stream, const std::string& line);
  void add_field(const char* key, const std::string& json);

  const Comm& job_;
  const bool is_json_;
  int percent_shown_ = -1;
  std::string fields_;
  std::string messages_;
  std::string warnings_;
};

// Such as "1 node" or "2 nodes".
inline std::string count_of(uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace sheaf::checkpoint
