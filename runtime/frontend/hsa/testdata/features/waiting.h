// Kernels that wait for the host, and work that is still queued when it exits.

#include <unistd.h>

#include <thread>

__global__ void await_flag(volatile int *flag) {
  while (!*flag) {
  }
}

static volatile int *start_waiting() {
  int *flag;
  HIP(hipHostMalloc(&flag, 4, hipHostMallocCoherent));
  *flag = 0;
  await_flag<<<1, 1>>>(flag);
  (void)hipStreamQuery(nullptr);
  return flag;
}

// The main thread can only wait, but another is asleep.
FEATURE(late_flag) {
  volatile int *flag = start_waiting();
  std::thread setter([flag] {
    usleep(500000);
    *flag = 1;
  });
  HIP(hipDeviceSynchronize());
  setter.join();
}

FEATURE(no_flag) {
  start_waiting();
  std::thread([] { HIP(hipDeviceSynchronize()); }).join();
}

__global__ void count_down(int n) {
  for (volatile int i = n; i > 0; i--) {
  }
  printf("counted %d\n", n);
}

FEATURE(in_flight) {
  for (int i = 0; i < 3; i++) count_down<<<1, 1>>>(1000000 + i);
}
