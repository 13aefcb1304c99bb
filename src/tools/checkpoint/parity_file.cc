#include "parity_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "collective/stored_bytes.h"

namespace sheaf::checkpoint {
namespace {

// The manifest's size comes again at the very end, so that it can be found from there.
constexpr size_t kSizeBytes = Manifest::kSizeBytes;

// Empty if there is none.
std::string read_encoded(const InputFile& parity) {
  const sheaf_mpi_buffer_t& file = *parity.buffer();
  std::string text(kSizeBytes, '\0');
  if (file.bytes < kSizeBytes) return "";
  const uint64_t end = file.bytes - kSizeBytes;
  if (file.read(file.context, end, text.data(), kSizeBytes) != 0) return "";
  const uint64_t size = mpi::get(text, 0, kSizeBytes);
  if (size > std::min<uint64_t>(end, Manifest::kMostBytes)) return "";
  text.resize(size);
  if (file.read(file.context, end - size, text.data(), size) != 0) return "";
  return text;
}

}  // namespace

uint64_t run_of(const InputFile& parity) {
  uint64_t run = 0;
  sheaf_mpi_parity_run(parity.buffer(), &run);
  return run;
}

SharedManifest read_trailer(const InputFile& parity) {
  return Manifest::parse(read_encoded(parity));
}

bool has_trailer(const InputFile& parity, uint64_t parity_bytes, const Manifest& manifest) {
  return parity.buffer()->bytes == parity_bytes + manifest.encoded().size() + kSizeBytes &&
         read_encoded(parity) == manifest.encoded();
}

void write_trailer(const Path& parity, uint64_t parity_bytes, const Manifest& manifest) {
  const std::string& encoded = manifest.encoded();
  const uint64_t end = parity_bytes + encoded.size();
  const Descriptor file(open(parity.c_str(), O_WRONLY | O_CLOEXEC));
  must_for("write", parity,
           file && (errno = file.write(parity_bytes, encoded.data(), encoded.size())) == 0 &&
               (errno = file.write(end, encoded.data(), kSizeBytes)) == 0 &&
               ftruncate(file.get(), static_cast<off_t>(end + kSizeBytes)) == 0 &&
               fsync(file.get()) == 0);
}

}  // namespace sheaf::checkpoint
