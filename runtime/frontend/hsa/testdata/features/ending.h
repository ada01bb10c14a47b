// The ways in which a program may end, or leave its process.

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void launch_once() {
  Array<int> values(64);
  scale_add<<<1, 64>>>(values.data, 0, 4);
  CHECK(values.read() == std::vector<int>(64, 4));
}

__global__ void stray(int *values, size_t at) {
  values[at] = 1;  // the test expects the fault on this line
}

FEATURE(fault) {
  launch_once();
  Array<int> values(64);
  stray<<<1, 1>>>(values.data, size_t(1) << 34);
  HIP(hipDeviceSynchronize());
}

__global__ void endless(volatile int *running) {
  for (;;) *running = 1;
}

static void start_endless() {
  int *running;
  HIP(hipHostMalloc(&running, 4, hipHostMallocCoherent));
  *running = 0;
  endless<<<4, 64>>>(running);
  while (!__atomic_load_n(running, __ATOMIC_ACQUIRE)) usleep(100);
}

FEATURE(abandon) {
  launch_once();
  start_endless();
}

FEATURE(interrupt) {
  launch_once();
  start_endless();
  raise(SIGINT);
  HIP(hipDeviceSynchronize());
}

FEATURE(fork) {
  launch_once();
  pid_t child = fork();
  if (child == 0) std::exit(7);
  int status;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
  CHECK(std::system("exit 0") == 0);
  launch_once();
}

FEATURE(late_fork) {
  Array<int> values(64);
  pid_t child = fork();
  if (child == 0) {
    int value, *more;
    scale_add<<<1, 64>>>(values.data, 0, 4);
    _exit(hipGetLastError() == hipSuccess || hipDeviceSynchronize() == hipSuccess || hipMalloc(&more, 4) == hipSuccess ||
          hipMemcpy(&value, values.data, 4, hipMemcpyDeviceToHost) == hipSuccess);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  launch_once();
}
