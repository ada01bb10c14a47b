// Each marked line has one bug. The mark gives its kind, and the workgroup, wave and lane that meet it first.
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void one_byte_past(char *bytes, int n) {
  if (item() <= n)
    bytes[item()] = 1;  // out of bounds 3 0 1
}

__global__ void one_before(int *out, const int *in) {
  out[item()] = in[item() - 1];  // out of bounds 0 0 0
}

__global__ void into_the_next_buffer(int *out, int distance) {
  out[item() == 200 ? distance : 0] = 1;  // out of bounds 1 1 8
}

__global__ void uniform(int *out, const int *__restrict__ in, int n) {
  out[item()] = in[n];  // out of bounds 0 0 -1
}

__global__ void stale(int *out, const int *freed) {
  out[item()] = freed[item()];  // use after free 0 0 0
}

__global__ void misaligned(char *bytes) {
  atomicAdd((int *)(bytes + (item() == 70 ? 2 : 4)), 1);  // misaligned atomic 0 1 6
}

__global__ void tile(int *out, int shift) {
  __shared__ int lds[128];
  lds[threadIdx.x] = item();
  __syncthreads();
  out[item()] = lds[threadIdx.x + shift];  // LDS out of range 0 1 63
}

__global__ void pinned(int *host) {
  host[item()] = 1;  // out of bounds 3 1 63
}

int main() {
  constexpr int groups = 4, group = 128, items = groups * group;
  char *bytes;
  int *out, *in, *freed, *later, *host;
  if (hipMalloc(&bytes, 385) || hipMalloc(&out, 4 * items) || hipMalloc(&in, 4 * items) || hipMalloc(&freed, 4 * items) ||
      hipFree(freed) || hipMalloc(&later, 4 * items) || hipHostMalloc(&host, 4 * (items - 1)))
    return 3;
  for (int pass = 0; pass < 3; pass++) {
    one_byte_past<<<groups, group>>>(bytes, 385);
    one_before<<<groups, group>>>(out, in);
    into_the_next_buffer<<<groups, group>>>(out, 2048);
    uniform<<<groups, group>>>(out, in, items);
    stale<<<groups, group>>>(out, freed);
    misaligned<<<groups, group>>>(bytes);
    tile<<<groups, group>>>(out, 1);
    pinned<<<groups, group>>>(host);
  }
  std::puts(hipDeviceSynchronize() == hipSuccess ? "finished" : "failed");
}
