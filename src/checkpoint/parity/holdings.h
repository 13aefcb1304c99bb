// The data and parity that one rank has offered to a survey.
#pragma once

#include "stream.h"

namespace sheaf::checkpoint {

struct Candidates {
  std::vector<Stream*> streams;  // which outlive the survey
  size_t n_in_place = 0;         // the first so many
};

// Whose buffers a rank's holdings may serve as.
enum class Scope { kOwnRank, kWholeJob };

// Only the headers are read at first, and no stream is read twice. What cannot be read is damaged.
class Holdings {
 public:
  Holdings(const Comm& job, Candidates data, Candidates parities, const Progress& progress,
           Scope scope);

  const Candidates& data() const { return data_; }
  const Candidates& parities() const { return parities_; }
  // Why a parity was passed over. It is the job's error if no rank has any better.
  const std::optional<Failure>& mismatch() const { return mismatch_; }

  // 0 if there is none.
  uint64_t latest_run_before(uint64_t limit) const;
  // nullptr unless that parity is of that run.
  const Header* header(size_t parity, uint64_t run) const;

  bool is_data_of(size_t data, const Member& member) const;
  // Whether it is all that its own header says.
  bool is_sound(size_t parity) const;

 private:
  std::optional<Header> read_header(const Comm& job, size_t parity, Scope scope);

  const Candidates data_;
  const Candidates parities_;
  const Progress progress_;
  std::optional<Failure> mismatch_;
  std::vector<std::optional<Header>> headers_;
};

}  // namespace sheaf::checkpoint
