// Whatever the parser of manifests accepts names each entry once, inside its folder.
#include <cstdlib>
#include <filesystem>
#include <map>

#include "collective/stored_bytes.h"
#include "tools/checkpoint/manifest.h"

namespace {

using namespace sheaf::checkpoint;

void require(bool holds) {
  if (!holds) std::abort();
}

void check(Manifest& manifest) {
  const std::filesystem::path root = "/root";
  std::map<std::filesystem::path, Kind> seen{{root, Kind::kFolder}};
  ManifestBuilder builder;
  builder.add(0, Kind::kFolder, manifest.entries()[0].mode, "");
  uint64_t bytes = manifest.encoded().size();
  for (size_t i = 1; i < manifest.entries().size(); ++i) {
    const Entry& entry = manifest.entries()[i];
    const std::filesystem::path inside = manifest.path_of(i), path = root / inside;
    require(path.native() == path.lexically_normal().native() && path.has_filename());
    require(seen.at(path.parent_path()) == Kind::kFolder && seen.emplace(path, entry.kind).second);
    require(!__builtin_add_overflow(bytes, entry.bytes, &bytes));
    builder.add(std::distance(inside.begin(), inside.end()), entry.kind, entry.mode, entry.name,
                entry.bytes, entry.target);
  }
  require(bytes == manifest.stream_bytes());
  const std::shared_ptr<Manifest> again = builder.finish();
  again->set_checksums([&](size_t index) { return manifest.entries()[index].checksum; });
  require(again->encoded() == manifest.encoded());
}

}  // namespace

// The input is also given a size, a root and a checksum, which no mutation would find.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  Manifest::parse(input);
  for (const std::string& entries : {input, std::string("d\0\0\0\0\0", 6) + input}) {
    std::string text;
    sheaf::mpi::put(&text, entries.size() + 16, 8);
    sheaf::mpi::seal(&text.append(entries));
    text.shrink_to_fit();
    if (const std::shared_ptr<Manifest> manifest = Manifest::parse(std::move(text)))
      check(*manifest);
  }
  return 0;
}
