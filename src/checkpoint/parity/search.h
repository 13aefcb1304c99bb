// Which rank holds each rank's header, data and parity, of one run of protect. All is collective.
#pragma once

#include "holdings.h"

namespace sheaf::checkpoint {

constexpr int kNoRank = -1;

// This rank's header, from any rank that holds one of its group's.
std::optional<Header> find_header(const Comm& job, const Holdings& holdings, uint64_t run);

// Of data, or of parity.
struct Location {
  struct Delivery {
    int rank;
    size_t stream;
  };

  std::optional<size_t> in_place;  // this rank's own, among those that it offered
  // The rest is empty until a search.
  int holder = kNoRank;              // which has this rank's own, if that has moved
  std::vector<int> owners;           // of each stream that this rank offered
  std::vector<Delivery> deliveries;  // what this rank has to send, and to which ranks
};

struct Located {
  Location data;
  Location parity;
};

// `header` is this rank's, if it has found one.
Located locate(const Comm& job, const Holdings& holdings, const std::optional<Header>& header,
               Scope scope, uint64_t run);

}  // namespace sheaf::checkpoint
