// Barriers that some lanes miss, for the machine-code checks to refuse, and one that none does.
#include <hip/hip_runtime.h>

__global__ void in_branch(int* words) {
  if (words[threadIdx.x] != 0) {
    words[threadIdx.x + 256] = 1;
    __syncthreads();
  }
  words[threadIdx.x] = words[0];
}

__global__ void in_loop(int* words) {
  do {
    __syncthreads();
  } while (--words[threadIdx.x] > 0);
}

__device__ __attribute__((noinline)) void called(int* words) {
  __syncthreads();
  words[threadIdx.x] = words[0];
}

__global__ void after_branches_and_loops(int* words) {
  if (words[threadIdx.x] != 0) {
    while (words[threadIdx.x] > 3) words[threadIdx.x] /= words[300];
  } else {
    called(words);
  }
  __syncthreads();
  words[threadIdx.x] = words[0];
}
