// The first half of a restore: each rank plans what it lacks, and makes that under temporary
// names. Nothing that was there is changed, except that folders may be made or narrowed.
#pragma once

#include "checkpoint/files/staging.h"
#include "job.h"

namespace sheaf::checkpoint {

class Rebuilding {
 public:
  // Collective. On return, all that any rank has made is checked and on the disk.
  Rebuilding(const Job& job, Examined& state);

  SharedManifest manifest;
  Plan plan;
  std::optional<Staging> data;          // if any entry is missing
  std::optional<NewParityFile> parity;  // if that is not in place, and could be written
  Narrowings narrowings;
  // A rank that cannot write what no other needs must not keep the others from their data.
  Outcome of_mending;
  Outcome of_parity;

 private:
  void receive_manifests();
  void rebuild_manifests();
  void parse_manifest(std::string encoded);
  void stage_outputs();
  void make_plan();
  void create_outputs();
  void require_places_to_suit() const;
  bool may_merge() const;
  Stream& data_stream();
  Stream& parity_stream();
  template <class Step>
  void for_data(Step step);
  template <class Step>
  void for_parity(Step step);

  const Job& job_;
  Examined& state_;
  const Survey& survey_;
  bool is_staged_ = false;
  Stream nowhere_;
};

}  // namespace sheaf::checkpoint
