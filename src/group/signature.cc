#include "group/signature.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "core/catalog.h"

namespace sheaf::group {
namespace {

static_assert(SHEAF_MAX_GROUP_RANKS <= 1 << 10 && catalog::kTypes.size() < Signature::kCustomType);

// Each argument of a call, in words.
struct Arguments {
  static constexpr size_t kCount = 7;

  explicit Arguments(const Signature::Words& words) {
    const auto small = static_cast<uint32_t>(words[2]);
    const auto collective = static_cast<Collective>(small & 7);
    const auto op = static_cast<uint32_t>(words[2] >> 32);
    const catalog::Type* type = catalog::find_type(small >> 3 & 31);
    double alpha = 0;
    std::memcpy(&alpha, &words[1], sizeof alpha);
    const bool counts_bytes = collective == Collective::kAllgather ||
                              collective == Collective::kAlltoall ||
                              collective == Collective::kBroadcast;
    set(0, "is in call %u of the group", small >> 18);
    set(1, "called %s", name_of(collective));
    set(2, "has dtype %s", type != nullptr ? type->name : "custom");
    type != nullptr ? set(3, "has op %s", catalog::op_name(op))
                    : set(3, "has an op whose name and size hash to %#x", op);
    collective == Collective::kReduceScatter
        ? set(4, "has counts that hash to %#" PRIx64, words[0])
        : set(4, "has %s %" PRIu64, counts_bytes ? "bytes" : "count", words[0]);
    set(5, "has alpha %.17g", alpha);
    set(6, "has root %u", small >> 8 & 1023);
  }

  template <class... Values>
  void set(size_t i, const char* format, Values... values) {
    std::snprintf(text[i], sizeof text[i], format, values...);
  }

  char text[kCount][64] = {};
};

}  // namespace

const char* name_of(Collective collective) {
  constexpr const char* kNames[] = {"allreduce", "reduce",    "reduce_scatter", "allgather",
                                    "alltoall",  "broadcast", "barrier"};
  return kNames[static_cast<size_t>(collective)];
}

Status explain_mismatch(unsigned rank, const Signature::Words& own, unsigned peer,
                        const Signature::Words& theirs) {
  const Arguments ours(own);
  const Arguments others(theirs);
  for (size_t i = 0; i < Arguments::kCount; ++i) {
    if (std::strcmp(ours.text[i], others.text[i]) == 0) continue;
    return fail(SHEAF_ERR_INVALID_ARG, "the ranks differ: rank %u %s, and rank %u %s", rank,
                ours.text[i], peer, others.text[i]);
  }
  return fail(SHEAF_ERR_INVALID_ARG, "ranks %u and %u %s", rank, peer,
              own != theirs ? "differ in the bits of alpha"
                            : "differed in an earlier call, as in its root or its size");
}

}  // namespace sheaf::group
