// What a rank protects: its file or folder, or its share of its node's set.
#pragma once

#include "checkpoint/files/patterns.h"
#include "job.h"

namespace sheaf::checkpoint {

class Source {
 public:
  // Collective. It lists the files, and refuses what a restore could not bring back.
  explicit Source(const Job& job);

  // The first reading of the files. Call it once.
  SharedManifest digest();
  // Throws if a new listing shows any change.
  void require_unchanged() const;
  // Empty unless links lead out of what is protected.
  std::vector<std::string> warnings() const;

 private:
  Scan scan() const;
  void list_set();
  void collect_patterns();
  void require_writable_ways() const;

  const Job& job_;
  Patterns patterns_;
  size_t n_patterns_ = 0;
  std::optional<Scan> scan_;  // of a set, only on the first rank of each node
  std::vector<uint64_t> stamps_;
  SharedManifest listing_;
  Origin origin_;
  std::vector<bool> share_;
};

}  // namespace sheaf::checkpoint
