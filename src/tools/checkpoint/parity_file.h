// What sheaf_checkpoint adds to libsheaf_mpi's parity: attributes, and a folder's manifest.
#pragma once

#include "files.h"
#include "tree.h"

namespace sheaf::checkpoint {

// Parity holds something of the other ranks' files, whatever their permissions are.
constexpr uint32_t kParityPermissions = 0600;
// Every rank has it if any has a folder, so that no earlier release rebuilds a folder as a file.
constexpr unsigned kFolderFormat = 2;

struct Attributes {
  static Attributes of(const sheaf_mpi_findings_t& findings) {
    const uint32_t bits = findings.attributes;
    return {bits & 07777,
            {bits >> 12 & 01777, bits >> 22 & 0777},
            findings.format_version >= kFolderFormat && bits >> 31 != 0};
  }
  uint32_t encode() const {
    return file | folders.own << 12 | folders.above << 22 | static_cast<uint32_t>(is_folder) << 31;
  }

  uint32_t file;
  FolderModes folders;
  bool is_folder;
};

// 0 if it is missing, or cannot be read.
uint64_t run_of(const InputFile& parity);

// The trailer is a copy of the manifest, after the parity. It tells which files were protected,
// even when others have been added.

// nullptr if it has none, or that is damaged.
SharedManifest read_trailer(const InputFile& parity);
bool has_trailer(const InputFile& parity, uint64_t parity_bytes, const Manifest& manifest);
// It is on the disk when this returns.
void write_trailer(const Path& parity, uint64_t parity_bytes, const Manifest& manifest);

}  // namespace sheaf::checkpoint
