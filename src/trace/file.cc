#include "trace/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <locale>
#include <string_view>
#include <utility>

#include "core/cancellation.h"
#include "core/fork.h"

namespace sheaf::trace {
namespace {

constexpr std::string_view kEnd = "\n]}\n";
constexpr int kOpenFlags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK;
constexpr size_t kEscapedName = 6 * SHEAF_MAX_OP_NAME + 1;

// More than the text of any one range.
constexpr size_t kMaxEventBytes = kEscapedName + 1024;

TraceFile* the_file = nullptr;  // trace_file_mutex guards it, and this pointer

// Writes a name as the contents of a JSON string. A byte that is not UTF-8 becomes U+FFFD.
void escape(const char* name, char* out) {
  using Utf8 = std::codecvt<char32_t, char, std::mbstate_t>;
  const Utf8& utf8 = std::use_facet<Utf8>(std::locale::classic());
  for (const char *next = nullptr, *end = name + std::strlen(name); name != end; name = next) {
    std::mbstate_t state{};
    char32_t code = 0;
    char32_t* decoded = nullptr;
    utf8.in(state, name, end, next, &code, &code + 1, decoded);
    const bool is_valid = next != name && (code < 0xD800 || code > 0xDFFF);  // no surrogate
    if (is_valid && code >= ' ' && code != '"' && code != '\\') {
      out = std::copy(name, next, out);
    } else {
      out += std::snprintf(out, 7, "\\u%04x", is_valid ? code : 0xFFFD);
      next = name + 1;
    }
  }
  *out = '\0';
}

// Not with %f, whose decimal point depends on the application's locale.
struct Microseconds {
  explicit Microseconds(Duration time) {
    const long long nanoseconds = time.count();
    std::snprintf(text, sizeof text, "%lld.%03lld", nanoseconds / 1000, nanoseconds % 1000);
  }
  char text[32];
};

// Gives 0 or an errno. Beyond the limit on a file's size, a write would kill the process.
int write_at(int file, std::string_view text, off_t offset) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + text.size() > limit.rlim_cur) return EFBIG;
  while (!text.empty()) {
    const ssize_t written = pwrite(file, text.data(), text.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return written < 0 ? errno : ENOSPC;
    text.remove_prefix(written);
    offset += written;
  }
  return 0;
}

}  // namespace

const char* name_of(Stage stage) {
  constexpr const char* kNames[] = {"post", "queued", "run", "resident"};
  return kNames[static_cast<size_t>(stage)];
}

// A child of fork makes its path anew, where an allocation that failed could not be reported.
TraceFile::TraceFile(std::string path) : pattern_(std::move(path)), first_process_(getpid()) {
  path_.reserve((pattern_.size() + 1) * HOST_NAME_MAX);
}

TraceFile* TraceFile::create(const char* path) {
  const std::lock_guard<std::mutex> lock(trace_file_mutex);
  if (the_file != nullptr)
    return the_file;  // a fork came between this call and the end of the setup
  the_file = new TraceFile(path);
  trace_file_mutex.in_child = in_child;
  the_file->open_file();
  if (std::atexit(at_exit) != 0) the_file->is_exiting_ = true;
  return the_file;
}

// A child leaves the parent's events and file alone, and opens its own if it has work.
void TraceFile::in_child() {
  const NoCancellation no_cancellation;
  ::close(std::exchange(the_file->file_, -1));
  the_file->is_opened_ = false;
  the_file->used_ = 0;
}

void TraceFile::at_exit() {
  const NoCancellation no_cancellation;
  const std::lock_guard<std::mutex> lock(trace_file_mutex);
  the_file->is_exiting_ = true;
  the_file->flush();
}

// If another process is writing that file, as the other ranks of a job may be, ours gets a suffix.
// So does a child's, whose parent may have left a finished trace there.
void TraceFile::open_file() {
  const std::string process = std::to_string(getpid());
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, HOST_NAME_MAX);
  is_opened_ = true;
  path_ = pattern_;
  for (size_t at = 0; (at = path_.find("%p", at)) != std::string::npos;)
    path_.replace(at, 2, process);
  const bool needs_suffix = getpid() != first_process_ && path_ == pattern_;
  for (size_t at = 0; (at = path_.find("%h", at)) != std::string::npos; at += std::strlen(host))
    path_.replace(at, 2, host);

  file_ = needs_suffix ? -1 : ::open(path_.c_str(), kOpenFlags, 0666);
  if (needs_suffix ||
      (file_ >= 0 && flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)) {
    ::close(file_);
    file_ = open_unused(process);
  }
  end_of_events_ = 0;
  if (file_ < 0 || (ftruncate(file_, 0) != 0 && errno != EINVAL)) return give_up(errno);
  write_header(host);
}

// Processes on different hosts, or in different containers, may have the same id.
int TraceFile::open_unused(const std::string& process) {
  const size_t length = path_.append(".").append(process).size();
  for (int serial = 2;; ++serial) {
    const int file = ::open(path_.c_str(), kOpenFlags | O_EXCL, 0666);
    if (file >= 0 || errno != EEXIST) return file;
    path_.erase(length).append(".").append(std::to_string(serial));
  }
}

// Each host's steady clock has its own zero, so one reading of the wall clock is given beside it.
void TraceFile::write_header(const char* host) {
  char name[6 * HOST_NAME_MAX + 1];
  escape(host, name);
  print(
      R"({"displayTimeUnit":"ns","otherData":{"host":"%s","ts":%s,"unix_time_us":%s},"traceEvents":[)"
      "\n"
      R"({"name":"process_name","ph":"M","pid":%d,"args":{"name":"Sheaf on %s"}})",
      name, Microseconds(Clock::now().time_since_epoch()).text,
      Microseconds(std::chrono::system_clock::now().time_since_epoch()).text, getpid(), name);
  flush();
}

void TraceFile::add(Stage stage, const Label& label, Clock::time_point start,
                    Clock::time_point end) {
  char op[kEscapedName];
  escape(label.op, op);
  const int process = getpid();
  const int thread = gettid();
  const auto begin_event = [&](char phase, Clock::time_point time) {
    print(
        ",\n"
        R"({"name":"%s %s","cat":"%s","pid":%d,"tid":%d,"ph":"%c","ts":%s)",
        name_of(stage), label.kind, name_of(stage), process, thread, phase,
        Microseconds(time.time_since_epoch()).text);
  };

  const std::lock_guard<std::mutex> lock(trace_file_mutex);
  if (!is_opened_) open_file();
  if (used_ + kMaxEventBytes > kBufferBytes) flush();
  if (file_ < 0) return;
  // Waits overlap each other, so they cannot lie on a thread's own track.
  const bool is_on_thread = stage == Stage::kPost || stage == Stage::kRun;
  begin_event(is_on_thread ? 'X' : 'b', start);
  is_on_thread ? print(R"(,"dur":%s)", Microseconds(end - start).text)
               : print(R"(,"id":%)" PRIu64, ++last_id_);
  print(R"(,"args":{"kind":"%s","type":"%s","op":"%s","tasks":%zu,"count":%zu,"bytes":%zu}})",
        label.kind, label.type, op, label.tasks, label.count, label.bytes);
  if (!is_on_thread) {
    begin_event('e', end);
    print(R"(,"id":%)" PRIu64 "}", last_id_);
  }
  if (is_exiting_) flush();
}

void TraceFile::print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  used_ += std::vsnprintf(buffer_ + used_, kBufferBytes - used_, format, arguments);
  va_end(arguments);
}

void TraceFile::flush() {
  const size_t bytes = std::exchange(used_, 0);
  if (file_ < 0 || bytes == 0) return;
  kEnd.copy(buffer_ + bytes, kEnd.size());
  const int error = write_at(file_, {buffer_, bytes + kEnd.size()}, end_of_events_);
  if (error != 0) return give_up(error);
  end_of_events_ += static_cast<off_t>(bytes);
}

// What was written before stays, as a whole trace.
void TraceFile::give_up(int error) {
  if (end_of_events_ != 0 && write_at(file_, kEnd, end_of_events_) == 0) {
    static_cast<void>(ftruncate(file_, end_of_events_ + static_cast<off_t>(kEnd.size())) == 0);
  }
  if (file_ >= 0) ::close(std::exchange(file_, -1));
  errno = error;
  // Not fprintf, which takes 8 KiB of stack for an unbuffered stream.
  dprintf(STDERR_FILENO, "sheaf: the trace cannot be written to %s: %m\n", path_.c_str());
}

}  // namespace sheaf::trace
