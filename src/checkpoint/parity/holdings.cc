#include "holdings.h"

namespace sheaf::checkpoint {

using std::to_string;

Holdings::Holdings(const Comm& job, Candidates data, Candidates parities, const Progress& progress,
                   Scope scope)
    : data_(std::move(data)), parities_(std::move(parities)), progress_(progress) {
  for (size_t i = 0; i < parities_.streams.size(); ++i)
    headers_.push_back(read_header(job, i, scope));
}

std::optional<Header> Holdings::read_header(const Comm& job, size_t parity, Scope scope) {
  Stream& stream = *parities_.streams[parity];
  Parsed parsed = stream.read_header();
  const std::string newer = stream.name() + " has format version " + to_string(parsed.version) +
                            ", and this release of Sheaf reads up to version " +
                            to_string(kLatestVersion);
  if (parsed.is_newer) throw Failure(SHEAF_ERR_UNSUPPORTED, newer);
  if (parsed.version > kLatestVersion)
    mismatch_ = {SHEAF_ERR_UNSUPPORTED, newer + "; or it is damaged"};
  if (!parsed.header) return std::nullopt;

  if (parsed.header->job_size != static_cast<uint32_t>(job.size())) {
    mismatch_ = {SHEAF_ERR_INVALID_ARG, stream.name() + " was made by a job of " +
                                            to_string(parsed.header->job_size) +
                                            " ranks, and this one has " + to_string(job.size())};
    return std::nullopt;
  }
  if (parity < parities_.n_in_place && parsed.header->rank != static_cast<uint32_t>(job.rank())) {
    mismatch_ = {SHEAF_ERR_INVALID_ARG,
                 stream.name() + " belongs to rank " + to_string(parsed.header->rank)};
    if (scope == Scope::kOwnRank) return std::nullopt;
  }
  return std::move(parsed.header);
}

uint64_t Holdings::latest_run_before(uint64_t limit) const {
  uint64_t latest = 0;
  for (const auto& header : headers_) {
    if (header && header->run < limit) latest = std::max(latest, header->run);
  }
  return latest;
}

const Header* Holdings::header(size_t parity, uint64_t run) const {
  return headers_[parity] && headers_[parity]->run == run ? &*headers_[parity] : nullptr;
}

bool Holdings::is_data_of(size_t data, const Member& member) const {
  Stream& stream = *data_.streams[data];
  return stream.bytes() == member.data_bytes &&
         stream.has_checksum(0, member.data_bytes, member.data_checksum, progress_);
}

bool Holdings::is_sound(size_t parity) const {
  const Header& header = *headers_[parity];
  Stream& stream = *parities_.streams[parity];
  return header.fits_in(stream.bytes()) &&
         stream.has_checksum(header.bytes(), header.total_bytes(), header.self().parity_checksum,
                             progress_);
}

}  // namespace sheaf::checkpoint
