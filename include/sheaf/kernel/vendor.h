// Everything that differs between CUDA, HIP and a plain host compiler.
//
// SHEAF_GPU(Name) spells a runtime name, such as cudaMalloc. Overloads in `scalar` are single
// instructions that take precedence over the portable templates of the same name.
#pragma once

#include <sheaf/kernel/elements.h>
#include <sheaf/sheaf.h>

#include <cstring>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Sheaf's results are exact to the bit, which -ffast-math and -ffinite-math-only would break"
#endif

// ---- Attributes ----

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#elif defined(__CUDACC__)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>
#endif

#if defined(__HIP__) || defined(__CUDACC__)
#define SHEAF_INLINE __host__ __device__ inline __attribute__((always_inline))
#define SHEAF_DEVICE __device__ inline __attribute__((always_inline))
#define SHEAF_DEVICE_NOINLINE __device__ __attribute__((noinline))
// The most threads of a block, then optionally the fewest blocks that should fit a multiprocessor.
#define SHEAF_KERNEL(...) __global__ __launch_bounds__(__VA_ARGS__)
#elif defined(SHEAF_VENDOR_HEADER)
#include SHEAF_VENDOR_HEADER  // a further vendor defines all that CUDA and HIP define here
#else
#define SHEAF_INLINE inline __attribute__((always_inline))
#endif

// For users' operators. The namespace keeps apart what each compiler makes of the same template.
// On HIP an extern function is weak, or a library that only declares it would not link.
#if defined(__HIP__)
#define SHEAF_VENDOR_NAMESPACE with_hip
#define SHEAF_EXTERN_IS_WEAK
#elif defined(__CUDACC__)
#define SHEAF_VENDOR_NAMESPACE with_cuda
#elif !defined(SHEAF_VENDOR_HEADER)
#define SHEAF_VENDOR_NAMESPACE with_no_gpu
#endif

#ifdef SHEAF_EXTERN_IS_WEAK
#define SHEAF_EXTERN extern __attribute__((weak))
#define SHEAF_IS_DEFINED(function) (&(function) != nullptr)
#else
#define SHEAF_EXTERN extern
#define SHEAF_IS_DEFINED(function) true
#endif

#if defined(__HIP__) || defined(__CUDACC__)
#define SHEAF_HOST_DEVICE __host__ __device__
#else
#define SHEAF_HOST_DEVICE
#endif

// g++ would otherwise make a copy for each caller's constants.
#if defined(__clang__) || defined(__CUDA_ARCH__)
#define SHEAF_NOINLINE SHEAF_HOST_DEVICE __attribute__((noinline))
#else
#define SHEAF_NOINLINE SHEAF_HOST_DEVICE __attribute__((noinline, noclone))
#endif

// Lets the template that follows call a function that only the host has, or only the device.
#if defined(__NVCC__)
#define SHEAF_CALLS_ANYTHING _Pragma("nv_exec_check_disable")
#else
#define SHEAF_CALLS_ANYTHING
#endif

#if defined(__x86_64__) && !defined(__HIP_DEVICE_COMPILE__)
#define SHEAF_HOST_MAY_HAVE_AVX2
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define SHEAF_UNROLL _Pragma("unroll")
#define SHEAF_DO_NOT_UNROLL _Pragma("unroll 1")
#elif defined(__HIP__) || defined(__CUDACC__) || defined(SHEAF_VENDOR_HEADER)
#define SHEAF_UNROLL
#define SHEAF_DO_NOT_UNROLL
#else
#define SHEAF_UNROLL _Pragma("GCC unroll 16")
#endif

// For a loop of unknown length. HIP's compiler cannot do this to one that holds `rounded`.
#if defined(__CUDA_ARCH__)
#define SHEAF_UNROLL_BY_4 _Pragma("unroll 4")
#else
#define SHEAF_UNROLL_BY_4
#endif

// ---- Arithmetic ----

namespace sheaf::kernel::scalar {

// Hides a product from the optimiser, so that no choice of flags fuses it with what follows.
template <class T>
SHEAF_INLINE T rounded(T x) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm("" : "+v"(x));
#elif defined(__CUDA_ARCH__)
  // `multiply` below never fuses.
#elif defined(__x86_64__)
  asm("" : "+x"(x));
#elif defined(__aarch64__)
  asm("" : "+w"(x));
#else
  asm("" : "+m"(x));
#endif
  return x;
}

#if defined(__HIP_DEVICE_COMPILE__)
SHEAF_INLINE float to_float(Float16, uint32_t bits) {
  return __builtin_bit_cast(_Float16, static_cast<uint16_t>(bits));
}
SHEAF_INLINE uint32_t from_float(Float16, float x) {
  return __builtin_bit_cast(uint16_t, static_cast<_Float16>(x));
}
#elif defined(__CUDA_ARCH__)
SHEAF_INLINE float multiply(float a, float b) { return __fmul_rn(a, b); }
SHEAF_INLINE double multiply(double a, double b) { return __dmul_rn(a, b); }
SHEAF_INLINE uint64_t multiply_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }
SHEAF_INLINE float to_float(Float16, uint32_t bits) {
  return __half2float(__ushort_as_half(static_cast<uint16_t>(bits)));
}
SHEAF_INLINE uint32_t from_float(Float16, float x) { return __half_as_ushort(__float2half_rn(x)); }
SHEAF_INLINE uint32_t from_floats(Float16, FloatPair pair) {
  const __half2_raw both = __floats2half2_rn(pair.low, pair.high);
  return both.x | uint32_t{both.y} << 16;
}
#if __CUDA_ARCH__ >= 800
SHEAF_INLINE float minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
SHEAF_INLINE uint32_t from_float(BFloat16, float x) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(x));
}
SHEAF_INLINE uint32_t from_floats(BFloat16, FloatPair pair) {
  const __nv_bfloat162_raw both = __floats2bfloat162_rn(pair.low, pair.high);
  return both.x | uint32_t{both.y} << 16;
}
#endif
#if __CUDA_ARCH__ >= 890
SHEAF_INLINE float to_float(Float8E4M3, uint32_t bits) {
  return __half2float(__nv_cvt_fp8_to_halfraw(static_cast<uint8_t>(bits), __NV_E4M3));
}
SHEAF_INLINE uint32_t from_float(Float8E4M3, float x) {
  return __nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E4M3);
}
SHEAF_INLINE uint32_t from_float(Float8E5M2, float x) {
  return __nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E5M2);
}
SHEAF_INLINE FloatPair to_floats(__nv_fp8_interpretation_t format, uint32_t bits) {
  const float2 both =
      __half22float2(__nv_cvt_fp8x2_to_halfraw2(static_cast<uint16_t>(bits), format));
  return {both.x, both.y};
}
SHEAF_INLINE FloatPair to_floats(Float8E4M3, uint32_t bits) { return to_floats(__NV_E4M3, bits); }
SHEAF_INLINE FloatPair to_floats(Float8E5M2, uint32_t bits) { return to_floats(__NV_E5M2, bits); }
SHEAF_INLINE uint32_t from_floats(Float8E4M3, FloatPair pair) {
  return __nv_cvt_float2_to_fp8x2({pair.low, pair.high}, __NV_SATFINITE, __NV_E4M3);
}
SHEAF_INLINE uint32_t from_floats(Float8E5M2, FloatPair pair) {
  return __nv_cvt_float2_to_fp8x2({pair.low, pair.high}, __NV_SATFINITE, __NV_E5M2);
}
#endif
#endif

}  // namespace sheaf::kernel::scalar

// ---- The runtime, and device memory ----

#if defined(__HIP__) || defined(__CUDACC__)
namespace sheaf::kernel::vendor {
inline namespace SHEAF_VENDOR_NAMESPACE {

// Pointers that come from a task are generic; `global` restores the faster kind of access.
#if defined(__HIP__)
#define SHEAF_GPU(name) hip##name
constexpr const char* kName = "HIP";
constexpr sheaf_backend_t kBackend = SHEAF_HIP;
using DeviceProperties = hipDeviceProp_t;
constexpr const char* kArchitectureOption = "--with-hip-arch";
// Which of these it is depends on the release of ROCm.
constexpr bool lacks_kernel(hipError_t error) {
  return error == hipErrorNoBinaryForGpu || error == hipErrorInvalidDeviceFunction ||
         error == hipErrorInvalidKernelFile || error == hipErrorInvalidImage ||
         error == hipErrorSharedObjectInitFailed;
}
constexpr hipDeviceAttribute_t kMultiprocessorCount = hipDeviceAttributeMultiprocessorCount;
constexpr const char* kLaunchBlockingVariables[] = {"HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL"};
using Words = uint32_t __attribute__((ext_vector_type(4)));
template <class T>
SHEAF_DEVICE auto* global(T* address) {
  return (__attribute__((address_space(1))) T*)address;
}
#else
#define SHEAF_GPU(name) cuda##name
constexpr const char* kName = "CUDA";
constexpr sheaf_backend_t kBackend = SHEAF_CUDA;
using DeviceProperties = cudaDeviceProp;
constexpr const char* kArchitectureOption = "--with-cuda-arch";
// The last four are failures to make it from PTX.
constexpr bool lacks_kernel(cudaError_t error) {
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
         error == cudaErrorInvalidKernelImage || error == cudaErrorInvalidPtx ||
         error == cudaErrorJitCompilerNotFound || error == cudaErrorUnsupportedPtxVersion ||
         error == cudaErrorJitCompilationDisabled;
}
constexpr cudaDeviceAttr kMultiprocessorCount = cudaDevAttrMultiProcessorCount;
constexpr const char* kLaunchBlockingVariables[] = {"CUDA_LAUNCH_BLOCKING"};
using Words = uint4;
template <class T>
SHEAF_DEVICE T* global(T* address) {
  __builtin_assume(__isGlobal(address));
  return address;
}
#endif

// T is a built-in type or Words, and the address is aligned to its size.
template <class T>
SHEAF_DEVICE T load(const void* address) {
  return *global(static_cast<const T*>(address));
}
template <class T>
SHEAF_DEVICE void store(void* address, T value) {
  *global(static_cast<T*>(address)) = value;
}

// Makes AMD's compiler have the whole value in registers just here. Otherwise it may read a pointer
// as late as it can, or take a load apart as early, and so wait between one load and the next.
template <class T>
SHEAF_DEVICE T pinned(T value) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm volatile("" : "+v"(value));
#endif
  return value;
}

// The 32 bits of high:low that start at bit `shift`, which is below 32.
SHEAF_DEVICE uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t shift) {
  return __funnelshift_r(low, high, shift);
}

// Four of the eight bytes of high:low. HIP's __byte_perm would go through shared memory, and CUDA's
// would mask the selectors first.
#if defined(__HIP__)
using Selectors = ByteSelectors;
SHEAF_DEVICE uint32_t permute(ByteSelectors, uint32_t low, uint32_t high, uint32_t selectors) {
  return __builtin_amdgcn_perm(high, low, selectors);
}
#else
using Selectors = NibbleSelectors;
SHEAF_DEVICE uint32_t permute(NibbleSelectors, uint32_t low, uint32_t high, uint32_t selectors) {
  uint32_t bytes;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(selectors));
  return bytes;
}
#endif

// A word that the threads of one device share, and that orders nothing else.
SHEAF_DEVICE int32_t peek(const int32_t* word) {
  return *static_cast<const volatile int32_t*>(word);
}
SHEAF_DEVICE int32_t compare_and_swap(int32_t* word, int32_t from, int32_t to) {
  return atomicCAS(word, from, to);
}

SHEAF_DEVICE size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
SHEAF_DEVICE size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

// ---- Blocks whose threads work as a team ----

// How many threads to launch for a block that is tuned for so many.
SHEAF_INLINE constexpr unsigned team_size(unsigned tuned) { return tuned; }

SHEAF_DEVICE unsigned block_index() { return blockIdx.x; }
SHEAF_DEVICE unsigned block_count() { return gridDim.x; }
SHEAF_DEVICE unsigned index_in_block() { return threadIdx.x; }
SHEAF_DEVICE void block_barrier() { __syncthreads(); }

// The block's own T, which is not constructed.
template <class T>
SHEAF_DEVICE T& block_shared() {
  alignas(16) __shared__ uint64_t words[(sizeof(T) + 7) / 8];
  return reinterpret_cast<T&>(words);
}

// ---- The clock ----

// AMD's wall clock, since RDNA3 counts cycles in 20 bits. An older HIP cannot tell its rate.
#if defined(__HIP__) && HIP_VERSION >= 50500000
constexpr hipDeviceAttribute_t kClockKilohertz = hipDeviceAttributeWallClockRate;
SHEAF_DEVICE uint64_t clock_ticks() {
#if !defined(__HIP_DEVICE_COMPILE__)
  return 0;
#elif __has_builtin(__builtin_amdgcn_s_memrealtime)
  return __builtin_amdgcn_s_memrealtime();
#else
  constexpr unsigned kGetRealTime = 0x83;
  return __builtin_amdgcn_s_sendmsg_rtnl(kGetRealTime);
#endif
}
#elif defined(__HIP_DEVICE_COMPILE__) && !__has_builtin(__builtin_amdgcn_s_memtime)
#error "To keep time on this GPU, Sheaf needs the headers of HIP 5.5 or later"
#elif defined(__HIP__)
constexpr hipDeviceAttribute_t kClockKilohertz = hipDeviceAttributeClockRate;
SHEAF_DEVICE uint64_t clock_ticks() { return static_cast<uint64_t>(clock64()); }
#else
constexpr cudaDeviceAttr kClockKilohertz = cudaDevAttrClockRate;
SHEAF_DEVICE uint64_t clock_ticks() { return static_cast<uint64_t>(clock64()); }
#endif

// ---- Mapped memory: words that the host and a running kernel share, at system scope ----
//
// `acquire` follows a `load_relaxed` of that word which saw what it was waiting for. `stays_fresh`
// tells whether a running kernel, after an acquire, sees what others have written to a buffer, and
// `allocate_fresh` asks for device memory of that kind, which not every AMD GPU has.

#if defined(__HIP__)
inline hipError_t forbids_resident_kernel(int* forbids, int device) {
  return hipDeviceGetAttribute(forbids, hipDeviceAttributeKernelExecTimeout, device);
}
inline hipError_t allocate_mapped(void** memory, size_t bytes) {
  return hipHostMalloc(memory, bytes,
                       hipHostMallocMapped | hipHostMallocPortable | hipHostMallocCoherent);
}
inline hipError_t allocate_fresh(void** memory, size_t bytes) {
  return hipExtMallocWithFlags(memory, bytes, hipDeviceMallocFinegrained);
}
inline bool stays_fresh(const void* buffer, size_t bytes) {
  auto mode = hipMemRangeCoherencyModeIndeterminate;
  return hipMemRangeGetAttribute(&mode, sizeof mode, hipMemRangeAttributeCoherencyMode, buffer,
                                 bytes) == hipSuccess &&
         mode == hipMemRangeCoherencyModeFineGrain;
}
SHEAF_DEVICE uint64_t load_relaxed(const uint64_t* word) {
  return __hip_atomic_load(global(word), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}
SHEAF_DEVICE void doze() { __builtin_amdgcn_s_sleep(8); }
SHEAF_DEVICE void acquire(const uint64_t*) { __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, ""); }
SHEAF_DEVICE void store_release(uint64_t* word, uint64_t value) {
  __hip_atomic_store(global(word), value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
}
#else
// A watchdog would kill it. And on some devices the host faults on managed memory while it runs.
inline cudaError_t forbids_resident_kernel(int* forbids, int device) {
  int shares_managed = 0;
  const cudaError_t error =
      cudaDeviceGetAttribute(&shares_managed, cudaDevAttrConcurrentManagedAccess, device);
  *forbids = 1;
  if (error != cudaSuccess || shares_managed == 0) return error;
  return cudaDeviceGetAttribute(forbids, cudaDevAttrKernelExecTimeout, device);
}
inline cudaError_t allocate_mapped(void** memory, size_t bytes) {
  return cudaHostAlloc(memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
}
inline cudaError_t allocate_fresh(void** memory, size_t bytes) { return cudaMalloc(memory, bytes); }
inline bool stays_fresh(const void*, size_t) { return true; }
SHEAF_DEVICE uint64_t load_relaxed(const uint64_t* word) {
  uint64_t value;
  asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}
SHEAF_DEVICE void doze() { __nanosleep(250); }
SHEAF_DEVICE void acquire(const uint64_t*) {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12080
  asm volatile("fence.acquire.sys;" : : : "memory");  // waits for no earlier write
#else
  asm volatile("fence.acq_rel.sys;" : : : "memory");
#endif
}
SHEAF_DEVICE void store_release(uint64_t* word, uint64_t value) {
  asm volatile("st.release.sys.global.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
}
#endif

// ---- Streams and events ----
//
// With `capture_spoils_events`, an event cannot be queried or waited for while the stream that it
// was recorded on is under capture, even if the record came first. A query also ruins the capture.

#if defined(__HIP__)
inline bool has_queues_by_priority() { return true; }
inline bool is_mps_client(int) { return false; }
inline bool capture_spoils_events() { return true; }
#else
inline bool has_queues_by_priority() { return false; }
// By number, since the attribute is newer than CUDA 12.0. A driver that lacks it gives an error.
inline bool is_mps_client(int device) {
  constexpr int kMpsEnabled = 133;
  int enabled = 0;
  return cudaDeviceGetAttribute(&enabled, static_cast<cudaDeviceAttr>(kMpsEnabled), device) ==
             cudaSuccess &&
         enabled != 0;
}
inline bool capture_spoils_events() { return false; }
#endif

// ---- Launching ----

// To Sheaf, NULL is the legacy default stream, whatever a user's compiler options make of it.
inline SHEAF_GPU(Stream_t) stream_of(void* handle) {
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
  if (handle == nullptr) return cudaStreamLegacy;
#elif defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
#error "Compile this file without a per-thread default stream: HIP cannot name the legacy one then"
#endif
  return static_cast<SHEAF_GPU(Stream_t)>(handle);
}

// Does now what a kernel's first launch would do, which may be to wait for the whole device.
template <class Arguments>
SHEAF_GPU(Error_t)
preload(void (*kernel)(Arguments)) {
  SHEAF_GPU(FuncAttributes) attributes;
  return SHEAF_GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(kernel));
}

template <class Arguments>
SHEAF_GPU(Error_t)
launch(void (*kernel)(Arguments), unsigned blocks, unsigned threads, SHEAF_GPU(Stream_t) stream,
       const Arguments& arguments) {
  void* parameters[] = {const_cast<Arguments*>(&arguments)};
  return SHEAF_GPU(LaunchKernel)(reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(threads),
                                 parameters, 0, stream);
}

}  // namespace SHEAF_VENDOR_NAMESPACE
}  // namespace sheaf::kernel::vendor
#endif
