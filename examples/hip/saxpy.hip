// Computes y = a x + y, checks it, and times the copies and the kernel with HIP's events.

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(hipError_t error) {
  if (error != hipSuccess) {
    std::printf("%s\n", hipGetErrorString(error));
    std::exit(1);
  }
}

__global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

int main() {
  const int n = 1 << 22;
  const size_t bytes = n * sizeof(float);
  std::vector<float> x(n), y(n, 1);
  for (int i = 0; i < n; i++) x[i] = i;

  float *device_x, *device_y;
  check(hipMalloc(&device_x, bytes));
  check(hipMalloc(&device_y, bytes));
  hipEvent_t start, copied, computed;
  for (hipEvent_t *event : {&start, &copied, &computed}) check(hipEventCreate(event));

  check(hipEventRecord(start));
  check(hipMemcpy(device_x, x.data(), bytes, hipMemcpyHostToDevice));
  check(hipMemcpy(device_y, y.data(), bytes, hipMemcpyHostToDevice));
  check(hipEventRecord(copied));
  saxpy<<<n / 256, 256>>>(device_y, device_x, 2, n);
  check(hipEventRecord(computed));
  check(hipMemcpy(y.data(), device_y, bytes, hipMemcpyDeviceToHost));

  int wrong = 0;
  for (int i = 0; i < n; i++) wrong += y[i] != 2 * x[i] + 1;
  float copy_ms, kernel_ms;
  check(hipEventElapsedTime(&copy_ms, start, copied));
  check(hipEventElapsedTime(&kernel_ms, copied, computed));
  std::printf("%d wrong of %d; copies %.3f ms, kernel %.3f ms\n", wrong, n, copy_ms, kernel_ms);
  return wrong != 0;
}
