// Averages four gradients on a GPU, in stream order with the program's own kernels.
#include <cuda_runtime.h>
#include <sheaf/sheaf.h>

#include <cstdio>
#include <stdexcept>

constexpr size_t kSources = 4;
constexpr size_t kCount = 1 << 20;

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

static void check(sheaf_status_t status) {
  if (status != SHEAF_OK) throw std::runtime_error(sheaf_last_error());
}

__global__ void fill(float* gradient, float value) {
  gradient[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

static float last_average() {
  cudaStream_t stream = nullptr;
  float* gradients = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&gradients, kSources * kCount * sizeof(float)));

  // A direct executor launches on the program's stream.
  sheaf_executor_params_t params = {};
  params.size = sizeof params;
  params.backend = SHEAF_CUDA;
  params.device = SHEAF_CURRENT_DEVICE;
  params.stream = stream;
  sheaf_executor_t* executor = nullptr;
  check(sheaf_executor_create(&params, &executor));

  const void* sources[kSources];  // a host array of device pointers
  for (size_t j = 0; j < kSources; ++j) {
    float* gradient = gradients + j * kCount;
    fill<<<kCount / 256, 256, 0, stream>>>(gradient, static_cast<float>(j + 1));
    check(cudaGetLastError());
    sources[j] = gradient;
  }

  // The result replaces the first source. The call does not wait for the GPU.
  check(sheaf_reduce(executor, gradients, sources, kSources, kCount, SHEAF_FLOAT32, SHEAF_AVG, 1));

  float last = 0;
  const float* on_device = gradients + kCount - 1;
  check(cudaMemcpyAsync(&last, on_device, sizeof last, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));

  check(sheaf_executor_destroy(executor));
  check(cudaFree(gradients));
  check(cudaStreamDestroy(stream));
  return last;
}

int main() {
  try {
    int devices = 0;
    check(sheaf_device_count(SHEAF_CUDA, &devices));
    std::printf("%g\n", last_average());  // 2.5
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpu_average: %s\n", error.what());
    return 1;
  }
}
