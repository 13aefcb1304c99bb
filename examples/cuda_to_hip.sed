s|<cuda_runtime.h>|<hip/hip_runtime.h>|
s/cuda/hip/g
s/CUDA/HIP/g
