// Streams, events and graphs.

#include <unistd.h>

#include <atomic>
#include <ctime>
#include <thread>

struct Stream {
  hipStream_t handle;
  Stream() { HIP(hipStreamCreateWithFlags(&handle, hipStreamNonBlocking)); }
  ~Stream() { HIP(hipStreamDestroy(handle)); }
  operator hipStream_t() const { return handle; }
};

struct Event {
  hipEvent_t handle;
  explicit Event(hipStream_t stream) {
    HIP(hipEventCreate(&handle));
    HIP(hipEventRecord(handle, stream));
  }
  ~Event() { HIP(hipEventDestroy(handle)); }

  float since(const Event &start) const {
    float ms;
    HIP(hipEventSynchronize(handle));
    HIP(hipEventElapsedTime(&ms, start.handle, handle));
    return ms;
  }
};

FEATURE(streams) {
  Stream first, second;
  Array<int> values(4096);
  int *result, seen = 0;
  HIP(hipHostMalloc(&result, values.bytes()));
  for (int i = 0; i < 5; i++) {
    scale_add<<<16, 256, 0, first>>>(values.data, 2, 0);
    HIP(hipStreamWaitEvent(second, Event(first).handle, 0));
    scale_add<<<16, 256, 0, second>>>(values.data, 1, 1);
    HIP(hipStreamWaitEvent(first, Event(second).handle, 0));
  }
  HIP(hipMemcpyAsync(result, values.data, values.bytes(), hipMemcpyDeviceToHost, first));
  int *ends[] = {result + 4095, &seen};
  HIP(hipStreamAddCallback(first, [](hipStream_t, hipError_t, void *p) { *((int **)p)[1] = *((int **)p)[0]; }, ends, 0));
  HIP(hipStreamSynchronize(first));
  CHECK(seen == 31);
  HIP(hipHostFree(result));
}

// Takes every third turn of the first nine, from first on.
__global__ void take_turn(volatile int *turn, int first) {
  for (int own = first; own < 9; own += 3) {
    while (*turn != own) {
    }
    *turn = own + 1;
    __threadfence_system();
  }
}

FEATURE(concurrency) {
  Stream first, second;
  int *turn;
  HIP(hipHostMalloc(&turn, 4, hipHostMallocCoherent));
  *turn = 0;
  take_turn<<<1, 1, 0, first>>>(turn, 2);
  take_turn<<<1, 1, 0, second>>>(turn, 1);
  CHECK(hipStreamQuery(first) == hipErrorNotReady);
  (void)hipGetLastError();
  for (int own = 0; own < 9; own += 3) {
    while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != own) usleep(100);
    __atomic_store_n(turn, own + 1, __ATOMIC_RELEASE);
  }
  HIP(hipDeviceSynchronize());
  CHECK(*turn == 9);
  HIP(hipHostFree(turn));
}

FEATURE(threads) {
  std::vector<std::thread> threads;
  for (int t = 1; t <= 6; t++) {
    threads.emplace_back([t] {
      Stream stream;
      Array<int> values(64);
      for (int i = 0; i < 50; i++) scale_add<<<1, 64, 0, stream>>>(values.data, 1, t);
      HIP(hipStreamSynchronize(stream));
      CHECK(values.read() == std::vector<int>(64, 50 * t));
    });
  }
  for (auto &thread : threads) thread.join();
}

// Prints the milliseconds of a kernel and of a copy. The host's sleep must count in neither.
FEATURE(events) {
  Array<int> values(1 << 20);
  int *pinned;
  HIP(hipHostMalloc(&pinned, values.bytes()));
  Event start(nullptr);
  HIP(hipEventSynchronize(start.handle));
  usleep(50000);
  scale_add<<<4096, 256>>>(values.data, 1, 1);
  Event computed(nullptr);
  HIP(hipMemcpyAsync(pinned, values.data, values.bytes(), hipMemcpyDeviceToHost, nullptr));
  Event copied(nullptr);
  std::printf("kernel %.6f copy %.6f\n", computed.since(start), copied.since(computed));
  HIP(hipHostFree(pinned));
}

FEATURE(graphs) {
  Stream stream;
  Array<int> values(256), copy(256);
  hipGraph_t graph;
  hipGraphExec_t executable;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  scale_add<<<2, 128, 0, stream>>>(values.data, 1, 1);
  scale_add<<<2, 128, 0, stream>>>(values.data, 3, 0);
  HIP(hipMemcpyAsync(copy.data, values.data, values.bytes(), hipMemcpyDeviceToDevice, stream));
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int i = 0; i < 3; i++) HIP(hipGraphLaunch(executable, stream));
  HIP(hipStreamSynchronize(stream));
  CHECK(copy.read() == std::vector<int>(256, 39));
  HIP(hipGraphExecDestroy(executable));
  HIP(hipGraphDestroy(graph));
}

__global__ void empty() {}

static double seconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static long resident_kib() {
  long pages = 0;
  FILE *file = std::fopen("/proc/self/statm", "r");
  CHECK(file && std::fscanf(file, "%*ld %ld", &pages) == 1);
  std::fclose(file);
  return pages * getpagesize() / 1024;
}

// Measures launches, after as many again to warm up, and then an idle second.
FEATURE(overhead) {
  const int launches = 100000;
  double began, each;
  long before;
  for (int pass = 0; pass < 2; pass++) {
    began = seconds(CLOCK_MONOTONIC), before = resident_kib();
    for (int i = 0; i < launches; i++) empty<<<1, 1>>>();
    HIP(hipDeviceSynchronize());
    each = (seconds(CLOCK_MONOTONIC) - began) / launches;
  }
  long growth = resident_kib() - before;
  usleep(100000);
  began = seconds(CLOCK_PROCESS_CPUTIME_ID);
  sleep(1);
  std::printf("launch %.2f us growth %ld KiB idle %.3f ms\n", each * 1e6, growth, (seconds(CLOCK_PROCESS_CPUTIME_ID) - began) * 1e3);
}
