// The program's clocks and the device's.

#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>

static double shown() { return seconds(CLOCK_MONOTONIC); }

static double on_host() {
  timespec now;
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

// A megabyte's copy, which the tests make as slow as they like.
struct Upload {
  Array<char> to{1 << 20};
  char *from;
  Upload() { HIP(hipHostMalloc(&from, to.count)); }
  ~Upload() { HIP(hipHostFree(from)); }
  void start(hipStream_t stream) { HIP(hipMemcpyAsync(to.data, from, to.count, hipMemcpyHostToDevice, stream)); }
};

// Prints, for each way of waiting, the seconds by the program's clock and by events.
FEATURE(waits) {
  Stream stream;
  Upload upload;
  auto until_ready = [](std::function<hipError_t()> query) {
    while (query() == hipErrorNotReady) (void)hipGetLastError();
  };
  std::map<std::string, std::function<void(Event &)>> ways = {
      {"device", [](Event &) { HIP(hipDeviceSynchronize()); }},
      {"stream", [&](Event &) { HIP(hipStreamSynchronize(stream)); }},
      {"event", [](Event &end) { HIP(hipEventSynchronize(end.handle)); }},
      {"event-query", [&](Event &end) { until_ready([&] { return hipEventQuery(end.handle); }); }},
      {"stream-query", [&](Event &) { until_ready([&] { return hipStreamQuery(stream); }); }},
      {"sleepy-query", [&](Event &end) { until_ready([&] { return usleep(100), hipEventQuery(end.handle); }); }},
      {"callback", [&](Event &) {
         std::promise<void> called;
         HIP(hipStreamAddCallback(stream, [](hipStream_t, hipError_t, void *p) { ((std::promise<void> *)p)->set_value(); }, &called, 0));
         called.get_future().wait();
       }},
  };
  Array<int> values(1 << 20);
  scale_add<<<4096, 256, 0, stream>>>(values.data, 1, 1);
  upload.start(stream);
  HIP(hipStreamSynchronize(stream));
  HIP(hipEventQuery(Event(stream).handle));  // with no work before it, it is ready at once
  for (auto &way : ways) {
    HIP(hipStreamSynchronize(stream));
    double began = shown();
    Event start(stream);
    upload.start(stream);
    scale_add<<<4096, 256, 0, stream>>>(values.data, 1, 1);
    Event end(stream);
    way.second(end);
    double own = shown() - began;
    std::printf("%s %.9f %.9f\n", way.first.c_str(), own, end.since(start) / 1e3);
  }
}

__global__ void churn(float *out, int rounds) {
  float x = threadIdx.x;
  for (int i = 0; i < rounds; i++) x = x * 1.0001f + 0.5f;
  if (x == 0.25f) *out = x;
}

// Prints the seconds of a kernel by both clocks. Another thread sleeps and reads the clock meanwhile.
FEATURE(emulation) {
  Array<float> out(1);
  std::atomic<double> latest{0};
  std::atomic<bool> done{false};
  auto read = [&] {
    double before = latest, now = shown();
    CHECK(now >= before);
    return latest = now;
  };
  std::thread sleeper([&] {
    while (!done) {
      double began = read();
      usleep(1000);
      CHECK(read() - began > 0.000999);
    }
  });
  double began = read(), host_began = on_host();
  churn<<<1024, 256>>>(out.data, 4096);
  HIP(hipDeviceSynchronize());
  std::printf("%.9f %.9f\n", read() - began, on_host() - host_began);
  done = true;
  sleeper.join();
}

// After copies that take minutes, each kind of wait must still last its 20 ms by both clocks.
FEATURE(deadlines) {
  using namespace std::chrono;
  const long pause = 20000000;
  double began = shown();
  time_t date = time(nullptr);
  Upload upload;
  for (int i = 0; i < 500; i++) upload.start(nullptr);
  HIP(hipDeviceSynchronize());
  timeval day;
  gettimeofday(&day, nullptr);
  CHECK(shown() - began > 100 && time(nullptr) - date >= 100 && day.tv_sec - date >= 100);

  timespec at, span{0, pause};
  auto soon = [&](clockid_t clock) {
    clock_gettime(clock, &at);
    at.tv_sec += (at.tv_nsec + pause) / 1000000000, at.tv_nsec = (at.tv_nsec + pause) % 1000000000;
    return &at;
  };
  auto on_condition = [&](clockid_t clock) {
    pthread_condattr_t attributes;
    pthread_cond_t condition;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_condattr_init(&attributes), pthread_condattr_setclock(&attributes, clock), pthread_cond_init(&condition, &attributes);
    pthread_mutex_lock(&mutex);
    for (soon(clock); pthread_cond_timedwait(&condition, &mutex, &at) != ETIMEDOUT;) continue;
  };
  int word = 0;
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  std::function<void()> waits[] = {
      [&] { usleep(pause / 1000); },
      [&] { poll(nullptr, 0, pause / 1000000); },
      [&] { CHECK(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, soon(CLOCK_MONOTONIC), nullptr)); },
      [&] { CHECK(!clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, soon(CLOCK_REALTIME), nullptr)); },
      [&] { on_condition(CLOCK_REALTIME); },
      [&] { on_condition(CLOCK_MONOTONIC); },
      [&] { CHECK(sem_timedwait(&semaphore, soon(CLOCK_REALTIME)) && errno == ETIMEDOUT); },
      [&] { CHECK(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &span) && errno == ETIMEDOUT); },
      [&] { CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, soon(CLOCK_MONOTONIC), 0, -1) && errno == ETIMEDOUT); },
      [&] { std::this_thread::sleep_until(system_clock::now() + 20ms); },
      [&] {
        std::promise<void> never;
        CHECK(never.get_future().wait_for(20ms) == std::future_status::timeout);
      },
      [&] {
        std::mutex mutex;
        std::unique_lock<std::mutex> held(mutex);
        std::condition_variable().wait_for(held, 20ms, [] { return false; });
      },
      [&] {
        int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        itimerspec setting{{}, *soon(CLOCK_MONOTONIC)};
        uint64_t count;
        CHECK(!timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr) && read(timer, &count, sizeof count) > 0);
      },
      [&] {
        double parents = shown();
        int status, child = fork();
        if (!child) usleep(pause / 1000), _exit(shown() - parents < 0.0199);
        CHECK(waitpid(child, &status, 0) == child && status == 0);
      },
  };
  for (auto &wait : waits) {
    double host_began = on_host();
    began = shown();
    wait();
    CHECK(shown() - began > 0.0199 && on_host() - host_began > 0.0199 && on_host() - host_began < 50);
  }
}

// The shader's clock: RDNA 3 has only 20 bits of it, which these differences stay within.
__device__ inline unsigned cycles_since(long long start) { return (clock64() - start) & 0xfffff; }

__global__ void delay(unsigned cycles) {
  for (long long start = clock64(); cycles_since(start) < cycles;) __builtin_amdgcn_s_sleep(8);
}

__global__ void chase(const int *next, long long *out) {
  long long start = clock64();
  int at = 0;
  for (int i = 0; i < 200; i++) at = next[at];
  out[1] = at;
  __threadfence();
  out[0] = cycles_since(start);
}

__global__ void stamp(long long *out) { *out = clock64(); }

// Prints the cycles of 200 dependent loads, and those between two stamps with a delay of 200,000 between them.
FEATURE(device_clocks) {
  Array<int> next(sequence(1 << 16, [](int i) { return (i + 4099 * 16) % (1 << 16); }));
  Array<long long> out(4);
  chase<<<1, 1>>>(next.data, out.data);
  stamp<<<1, 1>>>(out.data + 2);
  delay<<<1, 1>>>(200000);
  stamp<<<1, 1>>>(out.data + 3);
  auto read = out.read();
  std::printf("%lld %lld\n", read[0], read[3] - read[2]);
}
