// The data and parity that one rank has offered to a survey.
#pragma once

#include "buffer.h"

namespace sheaf::mpi {

struct Offer {
  std::vector<Buffer> buffers;
  size_t n_in_place = 0;  // the first so many
};

// Whose buffers a rank's holdings may serve as.
enum class Scope { kOwnRank, kWholeJob };

// Only the headers are read at first, and no buffer is read twice. What cannot be read is damaged.
class Holdings {
 public:
  Holdings(const Comm& job, Offer data, Offer parities, const Progress& progress, Scope scope);

  const Offer& data() const { return data_; }
  const Offer& parities() const { return parities_; }
  // Why a parity was passed over. It is the job's error if no rank has any better.
  const std::optional<Failure>& misfit() const { return misfit_; }

  // 0 if there is none.
  uint64_t latest_run_before(uint64_t limit) const;
  // nullptr unless that parity is of that run.
  const Header* header(size_t parity, uint64_t run) const;

  bool is_data_of(size_t data, const Member& member);
  // Whether it is all that its own header says.
  bool is_sound(size_t parity);

 private:
  struct Reading {
    bool is_done = false;
    std::optional<uint64_t> checksum;
  };

  std::optional<Header> read_header(const Comm& job, size_t parity, Scope scope);
  bool has_checksum(const Buffer& buffer, uint64_t offset, uint64_t wanted, Reading* reading) const;

  const Offer data_;
  const Offer parities_;
  const Progress progress_;
  std::optional<Failure> misfit_;
  std::vector<std::optional<Header>> headers_;
  std::vector<Reading> data_readings_;
  std::vector<Reading> parity_readings_;
};

}  // namespace sheaf::mpi
