// A rank sends one shipment at a time, and always has a receive posted, so no ring can deadlock.
#include "transfer.h"

#include "chunk.h"

namespace sheaf::checkpoint {
namespace {

constexpr size_t kChunk = 1 << 20;
constexpr int kTag = 1;

// The analyser does not know MPI_Waitany.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

// An empty message ends a shipment, early if its sender has failed.
class Transfer {
 public:
  Transfer(const Comm& job, const std::vector<Shipment>& outgoing,
           const std::optional<Shipment>& incoming, Outcome* outcome)
      : job_(job),
        outgoing_(outgoing),
        incoming_(incoming),
        outcome_(*outcome),
        to_send_(outgoing.empty() ? 0 : kChunk),
        received_(incoming ? kChunk : 0) {}

  void run(const Progress& progress) {
    if (incoming_) post_receive();
    post_send();
    for (;;) {
      int which = 0, count = 0;
      MPI_Status status;
      must_mpi(MPI_Waitany(2, requests_, &which, &status));
      if (which == MPI_UNDEFINED) return;
      if (which == kSending) {
        post_send();
        continue;
      }
      must_mpi(MPI_Get_count(&status, MPI_BYTE, &count));
      if (count == 0) continue;
      const uint64_t offset = incoming_->offset + written_;
      outcome_.attempt([&] { incoming_->stream->write(offset, received_.data(), count); });
      written_ += count;
      progress.report(offset + count, incoming_->end);
      post_receive();
    }
  }

 private:
  enum { kReceiving, kSending };

  void post_receive() {
    must_mpi(MPI_Irecv(received_.data(), kChunk, MPI_BYTE, incoming_->peer, kTag, job_.get(),
                       &requests_[kReceiving]));
  }

  // Synchronous, so that MPI never buffers more than a chunk for a slow receiver.
  void post_send() {
    if (next_ == outgoing_.size()) return;
    const Shipment& shipment = outgoing_[next_];
    const uint64_t offset = shipment.offset + sent_;
    size_t count = std::min<uint64_t>(kChunk, shipment.end - offset);
    outcome_.attempt([&] { shipment.stream->read(offset, to_send_.data(), count); });
    if (!outcome_.is_good()) count = 0;
    must_mpi(MPI_Issend(to_send_.data(), static_cast<int>(count), MPI_BYTE, shipment.peer, kTag,
                        job_.get(), &requests_[kSending]));
    sent_ = count != 0 ? sent_ + count : 0;
    if (count == 0) ++next_;
  }

  const Comm& job_;
  const std::vector<Shipment>& outgoing_;
  const std::optional<Shipment>& incoming_;
  Outcome& outcome_;
  Chunk to_send_;
  Chunk received_;
  MPI_Request requests_[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  size_t next_ = 0;
  uint64_t sent_ = 0;
  uint64_t written_ = 0;
};

}  // namespace

void transfer(const Comm& job, const std::vector<Shipment>& outgoing,
              const std::optional<Shipment>& incoming, const Progress& progress, Outcome* outcome) {
  std::unique_ptr<Transfer> work;
  outcome->attempt([&] { work = std::make_unique<Transfer>(job, outgoing, incoming, outcome); });
  if (job.any(!outcome->is_good())) return;
  try {
    work->run(progress);
  } catch (const MpiFailure&) {
    static_cast<void>(work.release());  // MPI may still be writing to it
    throw;
  }
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace sheaf::checkpoint
