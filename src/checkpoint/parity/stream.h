// A rank's data or parity, wherever it lies.
#pragma once

#include "comm.h"
#include "header.h"
#include "stored_bytes.h"

namespace sheaf::checkpoint {

struct Progress {
  void report(uint64_t done, uint64_t total) const {
    if (call != nullptr) call(context, done, total);
  }

  void (*call)(void*, uint64_t, uint64_t) = nullptr;
  void* context = nullptr;
};

// Data is read and written in order from its start, and may be read again. A failure is thrown.
// This class itself discards what is written.
class Stream {
 public:
  explicit Stream(uint64_t bytes = 0, std::string name = "")
      : bytes_(bytes), name_(std::move(name)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  uint64_t bytes() const { return bytes_; }
  const std::string& name() const { return name_; }

  // nullptr unless MPI and the processor can reach it in place. Otherwise it is staged.
  virtual uint8_t* in_place() const { return nullptr; }
  virtual void read(uint64_t offset, void* into, size_t count);
  virtual void write(uint64_t, const void*, size_t) {}

  uint64_t checksum(uint64_t offset, uint64_t end, const Progress& progress);
  // Reads only on the first call. What cannot be read has no checksum, and `damage` says why.
  bool has_checksum(uint64_t offset, uint64_t end, uint64_t wanted, const Progress& progress);
  const std::string& damage() const { return damage_; }

  // ---- For parity ----

  Parsed read_header();
  // Until a parity has its header, it does not pass for one.
  void commit(const Header& header) { write(0, header.encode().data(), header.bytes()); }

  // A block of the caller's own may follow the parity. It is found from the end, and so outlives a
  // damaged header. The caller checks it.
  static uint64_t bytes_with_metadata(const Header& header, size_t metadata_bytes);
  void write_metadata(const Header& header, std::string_view metadata);
  std::string read_metadata(size_t max_bytes);

 protected:
  uint64_t bytes_;

 private:
  template <class Read>
  void unless_damaged(Read read);

  std::string name_;
  std::optional<uint64_t> checksum_;
  std::string damage_;
};

// Of all headers that this process has read or made.
uint64_t latest_run_seen();
void note_run(uint64_t run);

}  // namespace sheaf::checkpoint
