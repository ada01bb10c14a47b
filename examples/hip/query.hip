// Prints what HIP says of each GPU.

#include <hip/hip_runtime.h>

#include <cstdio>

int main() {
  int count = 0;
  if (hipGetDeviceCount(&count) != hipSuccess) {
    std::puts("HIP finds no GPU");
    return 1;
  }
  for (int i = 0; i < count; i++) {
    hipDeviceProp_t p;
    if (hipGetDeviceProperties(&p, i) != hipSuccess) return 1;
    std::printf("%d: %s (%s), %d compute units at %d MHz, %zu GiB at %.0f GB/s\n", i, p.name, p.gcnArchName,
                p.multiProcessorCount, p.clockRate / 1000, p.totalGlobalMem >> 30,
                2.0 * p.memoryClockRate * p.memoryBusWidth / 8e6);
  }
}
