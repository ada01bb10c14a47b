// A CUDA program, for docs/hip.md to translate.

#include <cuda_runtime.h>

#include <cstdio>

__global__ void square(int *x) { x[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
  int *x;
  if (cudaMallocManaged(&x, 64 * sizeof *x) != cudaSuccess) return 1;
  square<<<1, 64>>>(x);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  std::printf("63 squared is %d\n", x[63]);
  return x[63] != 63 * 63;
}
