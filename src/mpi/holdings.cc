#include "holdings.h"

namespace sheaf::mpi {
namespace {

using std::to_string;

// Nothing, if it cannot be read. A medium's error is damage, but a lack of memory is not.
template <class Read>
auto unless_unreadable(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Failure& failure) {
    if (failure.status != SHEAF_ERR_DEVICE) throw;
    return std::nullopt;
  }
}

}  // namespace

Holdings::Holdings(const Comm& job, Offer data, Offer parities, const Progress& progress,
                   Scope scope)
    : data_(std::move(data)),
      parities_(std::move(parities)),
      progress_(progress),
      data_readings_(data_.buffers.size()),
      parity_readings_(parities_.buffers.size()) {
  for (size_t i = 0; i < parities_.buffers.size(); ++i)
    headers_.push_back(read_header(job, i, scope));
}

std::optional<Header> Holdings::read_header(const Comm& job, size_t parity, Scope scope) {
  const Buffer& buffer = parities_.buffers[parity];
  Parsed parsed = unless_unreadable([&] { return buffer.read_header(); }).value_or(Parsed{});
  const std::string newer = buffer.name() + " has format version " + to_string(parsed.version) +
                            ", and this release of Sheaf reads up to version " +
                            to_string(kLatestVersion);
  if (parsed.is_newer) throw Failure(SHEAF_ERR_UNSUPPORTED, newer);
  if (parsed.version > kLatestVersion)
    misfit_ = {SHEAF_ERR_UNSUPPORTED, newer + "; or it is damaged"};
  if (!parsed.header) return std::nullopt;

  if (parsed.header->job_size != static_cast<uint32_t>(job.size())) {
    misfit_ = {SHEAF_ERR_INVALID_ARG, buffer.name() + " was made by a job of " +
                                          to_string(parsed.header->job_size) +
                                          " ranks, and this one has " + to_string(job.size())};
    return std::nullopt;
  }
  if (parity < parities_.n_in_place && parsed.header->rank != static_cast<uint32_t>(job.rank())) {
    misfit_ = {SHEAF_ERR_INVALID_ARG,
               buffer.name() + " belongs to rank " + to_string(parsed.header->rank)};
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

bool Holdings::has_checksum(const Buffer& buffer, uint64_t offset, uint64_t wanted,
                            Reading* reading) const {
  if (!std::exchange(reading->is_done, true))
    reading->checksum = unless_unreadable([&] { return checksum_of(buffer, offset, progress_); });
  return reading->checksum == wanted;
}

bool Holdings::is_data_of(size_t data, const Member& member) {
  const Buffer& buffer = data_.buffers[data];
  return buffer.bytes() == member.data_bytes &&
         has_checksum(buffer, 0, member.data_checksum, &data_readings_[data]);
}

bool Holdings::is_sound(size_t parity) {
  const Header& header = *headers_[parity];
  const Buffer& buffer = parities_.buffers[parity];
  return header.fits_in(buffer.bytes()) &&
         has_checksum(buffer.first(header.total_bytes()), header.bytes(),
                      header.self().parity_checksum, &parity_readings_[parity]);
}

}  // namespace sheaf::mpi
