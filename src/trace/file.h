// A trace in Chrome's JSON format, which Perfetto opens.
#pragma once

#include <sys/types.h>

#include <string>

#include "trace/trace.h"

namespace sheaf::trace {

const char* name_of(Stage stage);

// Each write ends with the closing bracket, and the next starts over it. So the file is valid JSON
// even if the process is killed, and only one buffer is ever in memory. A failure is reported on
// the standard error, and ends the trace.
class TraceFile {
 public:
  // Once in a process. In the path, `%p` is the process's id and `%h` is the host's name.
  static TraceFile* create(const char* path);

  void add(Stage stage, const Label& label, Clock::time_point start, Clock::time_point end);

 private:
  static constexpr size_t kBufferBytes = 64 << 10;

  explicit TraceFile(std::string path);
  void open_file();
  int open_unused(const std::string& process);
  void write_header(const char* host);
  void flush();
  void give_up(int error);

  [[gnu::format(printf, 2, 3)]] void print(const char* format, ...);

  static void at_exit();
  static void in_child();

  const std::string pattern_;
  const pid_t first_process_;
  std::string path_;
  bool is_opened_ = false;  // or has failed to
  bool is_exiting_ = false;
  int file_ = -1;
  off_t end_of_events_ = 0;
  uint64_t last_id_ = 0;
  size_t used_ = 0;
  char buffer_[kBufferBytes];
};

}  // namespace sheaf::trace
