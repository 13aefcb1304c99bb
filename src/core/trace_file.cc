#include "core/trace_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

namespace sheaf::trace {
namespace {

constexpr std::string_view kEnd = "\n]}\n";
constexpr size_t kEscapedName = 6 * SHEAF_MAX_OP_NAME + 1;

TraceFile* the_file = nullptr;

// The bytes of the well-formed UTF-8 character at `text`, or 0.
size_t character_bytes(const unsigned char* text) {
  const unsigned lead = text[0];
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // These bounds rule out overlong forms, surrogates, and what lies beyond Unicode.
  const unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (text[1] < least || text[1] > most) return 0;
  const size_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (size_t i = 2; i < bytes; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
  }
  return bytes;
}

void escape(const char* name, char* out) {
  for (const auto* in = reinterpret_cast<const unsigned char*>(name); *in != '\0';) {
    const size_t bytes = character_bytes(in);
    if (bytes == 0 || *in < ' ' || *in == '"' || *in == '\\') {
      out += std::snprintf(out, 7, "\\u%04x", bytes == 0 ? 0xFFFD : *in);
      ++in;
    } else {
      out = std::copy_n(in, bytes, out);
      in += bytes;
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

TraceFile::TraceFile(std::string path) : pattern_(std::move(path)), first_process_(getpid()) {
  path_.reserve(pattern_.size() * 6 + 16);
}

TraceFile* TraceFile::create(const char* path) {
  the_file = new TraceFile(path);
  the_file->open_file();
  // A child leaves the parent's events and file alone, and opens its own if it has work.
  pthread_atfork([] { the_file->mutex_.lock(); }, [] { the_file->mutex_.unlock(); },
                 [] {
                   ::close(std::exchange(the_file->file_, -1));
                   the_file->is_opened_ = false;
                   the_file->used_ = 0;
                   the_file->mutex_.unlock();
                 });
  if (std::atexit(at_exit) != 0) the_file->is_exiting_ = true;
  return the_file;
}

void TraceFile::at_exit() {
  const std::lock_guard<std::mutex> lock(the_file->mutex_);
  the_file->is_exiting_ = true;
  the_file->flush();
}

// If another process is writing that file, as the other ranks of a job may be, ours gets a suffix.
// So does a child's, whose parent may have left a finished trace there.
void TraceFile::open_file() {
  const std::string process = std::to_string(getpid());
  is_opened_ = true;
  path_ = pattern_;
  for (size_t at = 0; (at = path_.find("%p", at)) != std::string::npos;)
    path_.replace(at, 2, process);
  if (getpid() != first_process_ && path_ == pattern_) path_.append(".").append(process);
  constexpr int kFlags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK;
  file_ = ::open(path_.c_str(), kFlags, 0666);
  if (file_ >= 0 && flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(file_);
    path_.append(".").append(process);
    file_ = ::open(path_.c_str(), kFlags, 0666);
  }
  end_of_events_ = 0;
  if (file_ < 0 || (ftruncate(file_, 0) != 0 && errno != EINVAL)) return give_up(errno);
  used_ = std::snprintf(buffer_, sizeof buffer_,
                        R"({"displayTimeUnit":"ns","traceEvents":[)"
                        "\n"
                        R"({"name":"process_name","ph":"M","pid":%s,"args":{"name":"Sheaf"}})",
                        process.c_str());
  flush();
}

void TraceFile::add(Stage stage, const Label& label, Clock::time_point start,
                    Clock::time_point end) {
  char op[kEscapedName];
  escape(label.op, op);
  char head[256];
  char arguments[256 + kEscapedName];
  char text[2 * sizeof head + sizeof arguments + 256];
  std::snprintf(head, sizeof head, R"("name":"%s %s","cat":"%s","pid":%d,"tid":%d)", name_of(stage),
                label.kind, name_of(stage), getpid(), gettid());
  std::snprintf(arguments, sizeof arguments,
                R"("args":{"kind":"%s","type":"%s","op":"%s","tasks":%zu,"count":%zu,"bytes":%zu})",
                label.kind, label.type, op, label.tasks, label.count, label.bytes);
  const Microseconds from(start.time_since_epoch());

  const std::lock_guard<std::mutex> lock(mutex_);
  int bytes = 0;
  if (stage == Stage::kPost || stage == Stage::kRun) {
    bytes = std::snprintf(text, sizeof text,
                          ",\n"
                          R"({%s,"ph":"X","ts":%s,"dur":%s,%s})",
                          head, from.text, Microseconds(end - start).text, arguments);
  } else {
    // These overlap each other, so they cannot lie on a thread's own track.
    ++last_id_;
    bytes = std::snprintf(text, sizeof text,
                          ",\n"
                          R"({%s,"ph":"b","id":%)" PRIu64 R"(,"ts":%s,%s})"
                          ",\n"
                          R"({%s,"ph":"e","id":%)" PRIu64 R"(,"ts":%s})",
                          head, last_id_, from.text, arguments, head, last_id_,
                          Microseconds(end.time_since_epoch()).text);
  }
  append(text, bytes);
}

void TraceFile::append(const char* text, size_t bytes) {
  if (!is_opened_) open_file();
  if (used_ + bytes + kEnd.size() > kBufferBytes) flush();
  if (file_ < 0) return;
  std::memcpy(buffer_ + used_, text, bytes);
  used_ += bytes;
  if (is_exiting_) flush();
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
  std::fprintf(stderr, "sheaf: the trace cannot be written to %s: %m\n", path_.c_str());
}

}  // namespace sheaf::trace
