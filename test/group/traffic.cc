// Counts what one rank touches, since two cores cannot time many.
#include <gtest/gtest.h>

#include <set>

#include "group/layout.h"
#include "group/schedules.h"

namespace sheaf::test {
namespace {

using group::Layout;

// In the place of a Channel. Its addresses are only numbers. A line counts once in each step.
class CountingLink {
 public:
  explicit CountingLink(unsigned ranks) : ranks_(ranks), layout_(ranks) {}

  static unsigned rank() { return 1; }
  unsigned ranks() const { return ranks_; }
  size_t capacity() const { return layout_.capacity(); }

  Status claim(uint8_t** payload) const {
    *payload = slot(rank(), posted_ + 1) + Layout::kPayloadOffset;
    return SHEAF_OK;
  }
  void post() {
    touch(slot(rank(), ++posted_), sizeof(group::SlotHeader));
    lines_in_step_.clear();
  }
  Status receive_all() {
    for (unsigned peer = 0; peer < ranks_; ++peer)
      touch(slot(peer, posted_), sizeof(group::SlotHeader));
    return SHEAF_OK;
  }
  const uint8_t* payload_of(unsigned peer) const {
    return slot(peer, posted_) + Layout::kPayloadOffset;
  }
  void copy(void* dst, const void* src, size_t length) {
    touch(dst, length);
    touch(src, length);
  }
  Status fold(uint8_t* dst, const uint8_t* own, size_t offset, size_t length) {
    touch(dst, length);
    for (unsigned peer = 0; peer < ranks_; ++peer)
      touch(peer == rank() ? own : payload_of(peer) + offset, length);
    return SHEAF_OK;
  }

  double bytes = 0;
  double lines = 0;

 private:
  uint8_t* slot(unsigned of, group::Step step) const {
    return reinterpret_cast<uint8_t*>(layout_.slot(of, step));
  }

  void touch(const void* first, size_t length) {
    bytes += static_cast<double>(length);
    for (size_t line = address(first) / 64;
         length != 0 && line <= (address(first) + length - 1) / 64; ++line)
      lines += lines_in_step_.insert(line).second ? 1 : 0;
  }

  unsigned ranks_;
  Layout layout_;
  group::Step posted_ = 0;
  std::set<size_t> lines_in_step_;
};

enum class Collective { kAllreduce, kReduce, kReduceScatter };

CountingLink count_traffic(Collective collective, unsigned ranks, size_t bytes) {
  const group::Operands operands{reinterpret_cast<uint8_t*>(size_t{1} << 40),
                                 reinterpret_cast<uint8_t*>(size_t{2} << 40), sizeof(float)};
  CountingLink link(ranks);
  const std::vector<size_t> counts(ranks, bytes / ranks / sizeof(float));
  collective == Collective::kReduceScatter
      ? group::reduce_scatter(link, operands, counts.data())
      : group::reduce(link, operands, bytes,
                      collective == Collective::kReduce ? link.rank() : group::kEveryRank);
  return link;
}

TEST(GroupTraffic, OneRanksShareDoesNotGrowWithTheRanks) {
  for (const Collective collective :
       {Collective::kAllreduce, Collective::kReduce, Collective::kReduceScatter}) {
    for (const size_t bytes : {64 << 10, 100 << 10, 256 << 10, 1 << 20}) {
      const CountingLink few = count_traffic(collective, 8, bytes);
      for (const unsigned ranks : {64, 256}) {
        const CountingLink many = count_traffic(collective, ranks, bytes);
        std::printf(
            "# collective %d of %zu bytes, %u ranks over 8: %.2fx the bytes, %.2fx the lines\n",
            static_cast<int>(collective), bytes, ranks, many.bytes / few.bytes,
            many.lines / few.lines);
        EXPECT_LE(many.bytes, 1.5 * few.bytes);
        EXPECT_LE(many.lines, 1.5 * few.lines);
      }
    }
  }
}

}  // namespace
}  // namespace sheaf::test
