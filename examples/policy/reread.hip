// Sums 12 MiB eight times, and prints how long the last time took.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void sum(float *out, const float4 *in) {
  float4 v = in[blockIdx.x * blockDim.x + threadIdx.x];
  if (v.x + v.y + v.z + v.w != 0) *out = 1;
}

int main() {
  const int count = (12 << 20) / sizeof(float4), passes = 8;
  float *out, milliseconds = 0;
  float4 *in;
  hipEvent_t start, stop;
  if (hipMalloc(&out, sizeof *out) || hipMalloc(&in, count * sizeof *in) || hipMemset(in, 0, count * sizeof *in) ||
      hipEventCreate(&start) || hipEventCreate(&stop))
    return 1;
  for (int pass = 0; pass < passes; pass++) {
    if (hipEventRecord(start)) return 1;
    sum<<<count / 256, 256>>>(out, in);
    if (hipEventRecord(stop) || hipEventSynchronize(stop) || hipEventElapsedTime(&milliseconds, start, stop)) return 1;
  }
  printf("%.1f us\n", 1000 * milliseconds);
}
