// One rank's end of a group: it posts steps, waits for its peers', and deals with their failures.
// flags.h has the protocol. One thread uses a channel at a time.
#pragma once

#include <cstring>
#include <vector>

#include "core/backoff.h"
#include "cpu/runtime/direct_queue.h"
#include "group/memory.h"
#include "group/signature.h"

namespace sheaf::group {

class Channel {
 public:
  // Joins the other ranks. It succeeds on all of them or on none. `refusal` is this rank's status
  // so far, with this thread's message.
  Status join(const sheaf_group_params_t& params, Status refusal);
  ~Channel();

  unsigned rank() const { return params_.rank; }
  unsigned ranks() const { return params_.ranks; }
  size_t capacity() const { return layout_.capacity(); }
  bool is_inherited() const { return memory_.is_inherited(); }

  // ---- Failures. Each is for good. ----

  Status health() const { return has_failed_ ? failure_.report() : SHEAF_OK; }
  // Keeps a failure with this thread's message, and tells the peers. It does nothing after the
  // first.
  void refuse_call(Status status);

  // ---- A call ----

  // `fold` gives the arithmetic, if there is any. A short call's payloads share the flags' lines.
  Status begin(const Signature& signature, const Fold& fold, bool is_short) {
    history_ = extend_history(history_, signature_);
    signature_ = signature.pack(calls_++);
    first_step_ = posted_ + 1;
    waited_ = Duration::zero();
    fold_ = fold;
    payload_offset_ = is_short ? Layout::kShortPayloadOffset : Layout::kPayloadOffset;
    const uint32_t failed = preamble().first_failed.load(std::memory_order_acquire);
    return failed == 0 ? SHEAF_OK : check_farewell(failed - 1, first_step_);
  }

  // Gives the payload of this rank's next step, once every peer has finished with it.
  Status claim(uint8_t** payload) {
    const Step next = posted_ + 1;
    // To wait for half of the ring spares the next steps a look at every peer.
    if (!is_at_least(posted_by_all_, step_that_frees(next, kSlots)))
      SHEAF_TRY(wait_for_all(step_that_frees(next, kSlots / 2)));
    *payload = slot(rank(), next) + payload_offset_;
    return SHEAF_OK;
  }

  void post() {
    SlotHeader& own = header(rank(), ++posted_);
    own.history.store(history_, std::memory_order_release);
    for (size_t i = 0; i < signature_.size(); ++i)
      own.signature[i].store(signature_[i], std::memory_order_release);
    group::post(own.flag, posted_);
  }

  // These three are of the step that this rank last posted.
  Status receive(unsigned peer) {
    if (!has_posted(peer, posted_)) SHEAF_TRY(wait_for(peer, peer + 1, posted_));
    return check_agreement(peer);
  }
  Status receive_all() {
    SHEAF_TRY(wait_for_all(posted_));
    for (unsigned peer = 0; peer < ranks(); ++peer) SHEAF_TRY(check_agreement(peer));
    return SHEAF_OK;
  }
  const uint8_t* payload_of(unsigned peer) const { return slot(peer, posted_) + payload_offset_; }

  static void copy(void* dst, const void* src, size_t bytes) {
    if (bytes != 0 && dst != src) std::memcpy(dst, src, bytes);
  }

  // Folds the bytes at `offset` in every peer's payload, with `own` in this rank's place.
  Status fold(uint8_t* dst, const uint8_t* own, size_t offset, size_t bytes) {
    if (bytes == 0) return SHEAF_OK;
    for (unsigned peer = 0; peer < ranks(); ++peer) sources_[peer] = payload_of(peer) + offset;
    sources_[rank()] = own;
    fold_.dst = dst;
    fold_.bytes = bytes;
    return cpu::run_kernel(fold_, Listed{sources_.data()});
  }

 private:
  // The steps start just short of their wrap, so that every group exercises it.
  static constexpr Step kFirstStep = Step{0} - 4 * kSlots;

  struct Heading {
    bool operator==(const Heading& other) const {
      return ((history ^ other.history) | (signature[0] ^ other.signature[0]) |
              (signature[1] ^ other.signature[1]) | (signature[2] ^ other.signature[2])) == 0;
    }

    uint32_t history;
    Signature::Words signature;
  };

  Preamble& preamble() const { return *reinterpret_cast<Preamble*>(memory_.base()); }
  Farewell& farewell(unsigned of) const {
    return *reinterpret_cast<Farewell*>(memory_.base() + layout_.region(of));
  }
  uint8_t* slot(unsigned of, Step step) const { return memory_.base() + layout_.slot(of, step); }
  SlotHeader& header(unsigned of, Step step) const {
    return *reinterpret_cast<SlotHeader*>(slot(of, step));
  }
  bool has_posted(unsigned peer, Step step) const {
    return group::has_posted(header(peer, step).flag, step);
  }

  Heading heading(unsigned of, Step step) const {
    const SlotHeader& posted = header(of, step);
    const auto word = [&](size_t i) { return posted.signature[i].load(std::memory_order_acquire); };
    return {posted.history.load(std::memory_order_acquire), {word(0), word(1), word(2)}};
  }

  Status check_agreement(unsigned peer) {
    if (peer == rank()) return SHEAF_OK;
    const Heading theirs = heading(peer, posted_);
    return theirs == Heading{history_, signature_}
               ? SHEAF_OK
               : fail_on_mismatch(signature_, peer, theirs.signature);
  }

  Status wait_for_all(Step step) {
    unsigned peer = 0;
    while (peer < ranks() && (peer == rank() || has_posted(peer, step))) ++peer;
    if (peer != ranks()) SHEAF_TRY(wait_for(peer, ranks(), step));
    posted_by_all_ = step;
    return SHEAF_OK;
  }

  // For the ranks from `first` to `end`.
  Status wait_for(unsigned first, unsigned end, Step step);
  Status check_laggard(unsigned peer, Step step, bool asks_kernel);
  Status check_farewell(unsigned peer, Step step);
  [[gnu::cold]] Status fail_on_mismatch(const Signature::Words& own, unsigned peer,
                                        const Signature::Words& theirs);
  // Keeps the failure, and gives the peers another status and a message that starts with `preface`.
  Status give_up(Status own, Status for_peers, const char* preface = nullptr);
  void write_farewell(Status status, const char* preface, const char* message);

  Status set_up(const Invitation& invitation);
  Status agree(Status own, Invitation* invitation, std::vector<uint8_t>* storage) const;

  sheaf_group_params_t params_{};
  Layout layout_{1};
  SharedMemory memory_;
  std::vector<const void*> sources_;
  bool is_crowded_ = false;  // whether the ranks have fewer processors than their number

  Step posted_ = kFirstStep - 1;
  Step posted_by_all_ = posted_;
  uint32_t calls_ = 0;
  uint32_t history_ = 0;

  // Of the call in progress.
  Signature::Words signature_{};
  Step first_step_ = 0;
  Duration waited_{0};  // in its finished waits
  size_t payload_offset_ = 0;
  Fold fold_{};

  bool has_failed_ = false;
  KeptFailure failure_;
};

}  // namespace sheaf::group
