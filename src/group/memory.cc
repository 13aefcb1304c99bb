#include "group/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/descriptors.h"

namespace sheaf::group {
namespace {

// With the cause that errno has. A lack of resources is no sign that the ranks are apart.
Status fail_to(const char* what) {
  const bool is_shortage = errno == ENOMEM || errno == ENOSPC || errno == EMFILE ||
                           errno == ENFILE || errno == ENOLCK || errno == EFBIG;
  return fail(is_shortage ? SHEAF_ERR_NO_MEMORY : SHEAF_ERR_UNSUPPORTED, "cannot %s: %m", what);
}

// Gives an open file description of its own.
int reopen(int descriptor) {
  char path[48];
  std::snprintf(path, sizeof path, "/proc/thread-self/fd/%d", descriptor);
  return above_standard(::open(path, O_RDWR | O_CLOEXEC));
}

// Beyond this limit, growing a file would kill the process.
bool is_within_size_limit(size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur) return true;
  errno = EFBIG;
  return false;
}

struct flock lock_of(unsigned rank) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = rank;
  lock.l_len = 1;
  return lock;
}

}  // namespace

SharedMemory::~SharedMemory() {
  if (base_ != nullptr && !is_inherited()) munmap(base_, bytes_);
  if (is_own_file(descriptor_)) close(descriptor_);
}

// The program may have closed every descriptor, and opened something else.
bool SharedMemory::is_own_file(int descriptor) const {
  struct stat status {};
  return descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_dev == device_ &&
         status.st_ino == inode_;
}

Status SharedMemory::create(const Layout& layout, Invitation* invitation) {
  struct stat status {};
  descriptor_ = above_standard(memfd_create("sheaf-group", MFD_CLOEXEC));
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) return fail_to("make shared memory");
  device_ = status.st_dev;
  inode_ = status.st_ino;
  *invitation = {{}, device_, inode_, gettid(), descriptor_};
  constexpr ssize_t kTokenBytes = sizeof invitation->token;
  const bool is_made = fchmod(descriptor_, S_IRUSR | S_IWUSR) == 0 &&
                       is_within_size_limit(layout.total_bytes()) &&
                       ftruncate(descriptor_, static_cast<off_t>(layout.total_bytes())) == 0 &&
                       getrandom(invitation->token, kTokenBytes, 0) == kTokenBytes &&
                       pwrite(descriptor_, invitation->token, kTokenBytes, 0) == kTokenBytes;
  return is_made ? SHEAF_OK : fail_to("make shared memory");
}

// On another machine, the invitation may lead to any file. So that is examined before it is opened.
Status SharedMemory::open(const Invitation& invitation) {
  device_ = invitation.device;
  inode_ = invitation.inode;
  char path[48];
  std::snprintf(path, sizeof path, "/proc/%d/fd/%d", invitation.thread, invitation.descriptor);
  const int found = ::open(path, O_PATH | O_CLOEXEC);
  if (found < 0) return fail_to("reach the memory of rank 0");
  const bool is_alike = is_own_file(found);
  descriptor_ = is_alike ? reopen(found) : -1;
  const Status status =
      is_alike && descriptor_ < 0 ? fail_to("open the memory of rank 0") : SHEAF_OK;
  close(found);
  SHEAF_TRY(status);
  uint64_t token[2] = {};
  if (is_alike && pread(descriptor_, token, sizeof token, 0) == sizeof token &&
      std::memcmp(token, invitation.token, sizeof token) == 0)
    return SHEAF_OK;
  return fail(
      SHEAF_ERR_UNSUPPORTED,
      "cannot reach the memory of rank 0, which is on another machine or in another container");
}

Status SharedMemory::map(const Layout& layout, unsigned rank) {
  // Each rank allocates its own region, on its own node. No later write can then be a SIGBUS.
  if (!is_within_size_limit(layout.total_bytes())) return fail_to("allocate shared memory");
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(descriptor_, static_cast<off_t>(layout.region(rank)),
                            static_cast<off_t>(layout.region_bytes()));
  }
  if ((errno = error) != 0) return fail_to("allocate shared memory");

  // The lock belongs to a description that only the mapping keeps. A child that was forked
  // meanwhile would keep it too, and hide this process's death.
  const std::lock_guard<std::mutex> no_fork(group_setup_mutex);
  const int holder = reopen(descriptor_);
  if (holder < 0) return fail_to("open shared memory");
  struct flock lock = lock_of(rank);
  bytes_ = layout.total_bytes();
  void* mapped = fcntl(holder, F_OFD_SETLK, &lock) == 0
                     ? mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, holder, 0)
                     : MAP_FAILED;
  if (mapped != MAP_FAILED) base_ = static_cast<uint8_t*>(mapped);
  const bool is_mapped = base_ != nullptr && madvise(base_, bytes_, MADV_DONTFORK) == 0;
  const Status status = is_mapped ? SHEAF_OK : fail_to("map shared memory");
  close(holder);
  return status;
}

void SharedMemory::close_to_others() const { fchmod(descriptor_, 0); }

Presence SharedMemory::presence_of(unsigned rank) const {
  struct flock lock = lock_of(rank);
  if (fcntl(descriptor_, F_OFD_GETLK, &lock) != 0 || !is_own_file(descriptor_))
    return Presence::kUnknown;
  return lock.l_type == F_UNLCK ? Presence::kGone : Presence::kThere;
}

}  // namespace sheaf::group
