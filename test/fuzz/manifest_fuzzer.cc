// Whatever the parsers of parity accept makes sense: a manifest names each entry once, inside its
// root, and both kinds can be written again.
#include <cstdlib>
#include <filesystem>
#include <map>

#include "checkpoint/files/manifest.h"
#include "checkpoint/parity/header.h"
#include "checkpoint/parity/stored_bytes.h"

namespace {

using namespace sheaf::checkpoint;

void require(bool holds) {
  if (!holds) std::abort();
}

void check(const Manifest& manifest) {
  const std::filesystem::path root = "/root";
  std::map<std::filesystem::path, Entry> seen;
  ManifestBuilder builder(manifest.origin(), manifest.encoded()[8] == 3 ? 3 : 2);
  uint64_t bytes = manifest.encoded().size();
  for (size_t i = 0; i < manifest.size(); ++i) {
    const Entry entry = manifest[i];
    const std::filesystem::path path = i == 0 ? root : root / manifest.path_of(i);
    require(path.native() == path.lexically_normal().native() && path.has_filename());
    require(i == 0 || seen.at(path.parent_path()).is_folder());
    require(!entry.is_way() ||
            (manifest.is_set() && (i == 0 || seen.at(path.parent_path()).is_way())));
    require(entry.kind != Kind::kHardLink || manifest[entry.original].kind == Kind::kFile);
    require(seen.emplace(path, entry).second);
    uint64_t contents = entry.bytes;
    for (const Extent& hole : entry.holes)
      require(!__builtin_sub_overflow(contents, hole.end - hole.offset, &contents));
    require(!__builtin_add_overflow(bytes, contents, &bytes));
    builder.add(entry);
  }
  require(bytes == manifest.data_bytes() && builder.finish()->encoded() == manifest.encoded());
}

void check_header(const std::string& input) {
  std::string text("SHEAFPAR\3\0\0\0\xC0\0\0\0", 16);
  seal(&text);
  text.append(input).resize(0xC0 - kChecksumBytes);
  seal(&text);
  if (const std::optional<Header> header = parse_header(text).header)
    require(header->total_bytes() >= header->bytes() && parse_header(header->encode()).header);
}

}  // namespace

// The input is also given a size, a root and a checksum, which no mutation would find.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  Manifest::parse(input);
  check_header(input);
  const std::string old_root("d\0\0\0\0\0", 6);
  const std::string set_root = '\3' + std::string(10, '\0') + 'w' + std::string(25, '\0');
  for (const std::string& entries : {input, old_root + input, set_root + input}) {
    std::string text;
    put(&text, entries.size() + 16, 8);
    seal(&text.append(entries));
    text.shrink_to_fit();
    if (const SharedManifest manifest = Manifest::parse(std::move(text))) check(*manifest);
  }
  return 0;
}
