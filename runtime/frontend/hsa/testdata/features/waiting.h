// Kernels that wait for the host, and work that is still queued when it exits.

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

__global__ void await_flag(volatile int *flag) {
  while (!*flag) {
  }
}

static volatile int *start_waiting(void (*kernel)(volatile int *) = await_flag) {
  int *flag;
  HIP(hipHostMalloc(&flag, 8, hipHostMallocCoherent));
  *flag = 0;
  kernel<<<1, 1>>>(flag);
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

FEATURE(flag_from_process) {
  int *shared = (int *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), *flag;
  HIP(hipHostRegister(shared, 4096, hipHostRegisterMapped));
  HIP(hipHostGetDevicePointer((void **)&flag, shared, 0));
  await_flag<<<1, 1>>>(flag);
  if (fork() == 0) {
    usleep(500000);
    *(volatile int *)shared = 1;
    _exit(0);
  }
  HIP(hipDeviceSynchronize());
}

FEATURE(flag_from_signal) {
  static volatile int *flag = start_waiting();
  signal(SIGALRM, [](int) { *flag = 1; });
  ualarm(500000, 0);
  HIP(hipDeviceSynchronize());
}

static struct Server {
  volatile int *stop;
  ~Server() {
    if (!stop) return;
    *stop = 1;
    std::printf("stopped with %d\n", hipDeviceSynchronize());
  }
} server;

FEATURE(flag_from_destructor) { server.stop = start_waiting(); }

__global__ void beat(volatile int *flag) {
  for (int tries = 0; !flag[0]; tries++) flag[1] = tries;
}

FEATURE(heartbeat) { start_waiting(beat); }

__global__ void meet(unsigned *arrived) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) {
    }
  }
  __syncthreads();
}

FEATURE(full_occupancy) {
  const int lds = 3100;  // no multiple of its granule
  int units, groups;
  HIP(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&groups, meet, 64, lds));
  Array<unsigned> arrived(std::vector<unsigned>(1, 0));
  meet<<<units * groups, 64, lds>>>(arrived.data);
  CHECK(arrived.read()[0] == unsigned(units * groups));
}

__global__ void count_down(int n) {
  for (volatile int i = n; i > 0; i--) {
  }
  printf("counted %d\n", n);
}

FEATURE(in_flight) {
  for (int i = 0; i < 3; i++) count_down<<<1, 1>>>(1000000 + i);
}
