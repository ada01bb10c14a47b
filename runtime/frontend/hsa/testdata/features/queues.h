// Streams that share a GPU, and GPUs that share links. Each feature prints lines of a name and milliseconds.

#include <deque>
#include <random>
#include <set>

// Prints how long the work that enqueue adds to any streams takes, after a first round to warm up.
static void print_time(const char *name, std::function<void()> enqueue) {
  enqueue();
  HIP(hipDeviceSynchronize());
  Event start(nullptr);
  HIP(hipDeviceSynchronize());
  enqueue();
  HIP(hipDeviceSynchronize());
  std::printf("%s %.6f\n", name, Event(nullptr).since(start));
}

static int compute_units() {
  hipDeviceProp_t properties;
  HIP(hipGetDeviceProperties(&properties, 0));
  return properties.multiProcessorCount;
}

static hipStream_t masked_stream(uint32_t mask) {
  hipStream_t stream;
  HIP(hipExtStreamCreateWithCUMask(&stream, 1, &mask));
  return stream;
}

__global__ void where(unsigned *unit) { unit[blockIdx.x] = __smid(); }

// This is for a GPU of 8 compute units.
FEATURE(competition) {
  Stream first, second;
  Array<float> out(1);
  Upload upload;
  const int full = 16 * compute_units();
  auto compute = [&](int groups, hipStream_t stream) { churn<<<groups, 256, 0, stream>>>(out.data, 2048); };
  auto fill_with_delays = [&](hipStream_t stream) { delay<<<compute_units(), 64, 40000, stream>>>(100000); };
  print_time("small", [&] { compute(2, first); });
  print_time("two-small", [&] { compute(2, first), compute(2, second); });
  print_time("full", [&] { compute(full, first); });
  print_time("two-full", [&] { compute(full, first), compute(full, second); });
  print_time("delays", [&] { fill_with_delays(first); });
  print_time("two-delays", [&] { fill_with_delays(first), fill_with_delays(second); });
  print_time("copy", [&] { upload.start(second); });
  print_time("full-and-copy", [&] { compute(full, first), upload.start(second); });

  hipStream_t low = masked_stream(0x0f), low_too = masked_stream(0x0f), high = masked_stream(0xf0);
  print_time("half", [&] { compute(full, low); });
  print_time("both-halves", [&] { compute(full, low), compute(full, high); });
  print_time("same-half", [&] { compute(full, low), compute(full, low_too); });
  Array<unsigned> units(256);
  std::set<unsigned> seen;
  for (hipStream_t stream : {low, high}) {
    where<<<units.count, 1, 32768, stream>>>(units.data);
    HIP(hipStreamSynchronize(stream));
    for (unsigned unit : units.read()) seen.insert(unit);
    std::printf("%s %zu\n", stream == low ? "units-of-half" : "units-of-both", seen.size());
  }

  hipStream_t urgent;
  HIP(hipStreamCreateWithPriority(&urgent, hipStreamNonBlocking, -1));
  compute(full, first);
  Event start(urgent);
  compute(full, urgent);
  std::printf("urgent %.6f\n", Event(urgent).since(start));
}

__global__ void await_word(volatile int *word, int value) {
  while (*word != value) {
  }
}

__global__ void set_word(volatile int *word, int value) { *word = value; }

// A kernel polls for the end of another stream's work, whichever of them is launched first.
FEATURE(polling) {
  Stream poller, worker;
  Array<float> out(1);
  Array<int> word(1);
  int round = 0;
  auto work = [&] { churn<<<4, 256, 0, worker>>>(out.data, 20000), set_word<<<1, 1, 0, worker>>>(word.data, round); };
  auto time_poller = [&](const char *name) {
    Event start(poller);
    await_word<<<1, 1, 0, poller>>>(word.data, round);
    Event end(poller);
    if (round == 2) work();
    std::printf("%s %.6f\n", name, end.since(start));
    HIP(hipDeviceSynchronize());
  };
  print_time("work", work);
  round = 1, work(), usleep(5000), time_poller("after");
  round = 2, time_poller("before");
}

__global__ void add_arrays(float *to, const float *from) { to[item()] += from[item()]; }

// Prints the time of each event among random kernels, copies and waits on four streams, with random pauses of the host's.
FEATURE(random_streams) {
  const int streams = 4, size = 1 << 19;
  std::mt19937 random(std::atoi(std::getenv("HSA_TEST_SEED")));
  Stream stream[streams];
  Array<float> out(1), memory(2 * streams * size);
  float *pinned;
  HIP(hipHostMalloc(&pinned, streams * size * sizeof(float)));
  std::deque<Event> events;
  events.emplace_back(stream[0]);
  HIP(hipDeviceSynchronize());
  for (int step = 0; step < 60; step++) {
    int s = random() % streams, groups = 1 << random() % 12;
    float *a = memory.data + 2 * s * size, *b = a + size, *host = pinned + s * size;
    switch (random() % 8) {
      case 0: HIP(hipMemcpyAsync(a, host, groups * 256, hipMemcpyHostToDevice, stream[s])); break;
      case 1: HIP(hipMemcpyAsync(host, b, groups * 256, hipMemcpyDeviceToHost, stream[s])); break;
      case 2: HIP(hipStreamWaitEvent(stream[s], events[random() % events.size()].handle, 0)); break;
      case 3: churn<<<groups / 8 + 1, 256, 0, stream[s]>>>(out.data, 512); break;
      case 4: add_arrays<<<groups / 8 + 1, 256, 0, stream[s]>>>(a, host); break;
      default: add_arrays<<<size / 256 >> random() % 3, 256, 0, stream[s]>>>(a, b);
    }
    if (random() % 3 == 0) events.emplace_back(stream[s]);
    if (random() % 30 == 0) HIP(hipStreamSynchronize(stream[s]));
    usleep(std::random_device()() % 500);
  }
  for (auto &s : stream) events.emplace_back(s);
  for (size_t i = 1; i < events.size(); i++) std::printf("event-%zu %.6f\n", i, events[i].since(events[0]));
}

struct Rank {
  float *values, *inbox;
  volatile int *arrived;  // a count for each workgroup
};

// Each workgroup sends its part to the other GPU, and adds what that has sent.
__global__ void all_reduce(Rank own, Rank other, int part, int round) {
  for (int i = threadIdx.x; i < part; i += blockDim.x) other.inbox[blockIdx.x * part + i] = own.values[blockIdx.x * part + i];
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x == 0) {
    other.arrived[blockIdx.x] = round;
    while (own.arrived[blockIdx.x] < round) {
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < part; i += blockDim.x) own.values[blockIdx.x * part + i] += own.inbox[blockIdx.x * part + i];
}

// Two GPUs add up a megabyte: from one thread, and then from a thread each.
FEATURE(all_reduce) {
  const int groups = 16, part = 1 << 14, rounds = 4;
  std::deque<Array<float>> arrays;
  std::deque<Array<int>> counts;
  Rank ranks[2];
  for (int gpu : {0, 1}) {
    HIP(hipSetDevice(gpu));
    HIP(hipDeviceEnablePeerAccess(1 - gpu, 0));
    arrays.emplace_back(std::vector<float>(groups * part, gpu + 1)), arrays.emplace_back(groups * part), counts.emplace_back(groups);
    ranks[gpu] = {arrays[2 * gpu].data, arrays.back().data, counts.back().data};
  }
  float ms[2];
  auto reduce = [&](std::vector<int> gpus, int round) {
    std::deque<Event> events;
    for (int gpu : gpus) {
      HIP(hipSetDevice(gpu));
      events.emplace_back(nullptr);
      all_reduce<<<groups, 256>>>(ranks[gpu], ranks[1 - gpu], part, round);
      events.emplace_back(nullptr);
      usleep(std::random_device()() % 2000);
    }
    for (size_t i = 0; i < gpus.size(); i++) ms[gpus[i]] = events[2 * i + 1].since(events[2 * i]);
  };
  for (int round = 1; round <= rounds; round++) reduce({0, 1}, round);
  std::printf("one-thread %.6f\n", ms[0]);
  std::atomic<int> arrivals{0};
  auto rank = [&](int gpu) {
    for (int round = 1; round <= rounds; round++) {
      reduce({gpu}, rounds + round);
      for (arrivals++; arrivals < 2 * round;) std::this_thread::yield();
    }
  };
  std::thread other(rank, 1);
  rank(0);
  other.join();
  std::printf("two-threads %.6f\n", ms[0]);
  CHECK(arrays[0].read() == std::vector<float>(groups * part, 3 << (2 * rounds - 1)));
}

FEATURE(closed_peer) {
  HIP(hipSetDevice(1));
  Array<int> values(64);
  HIP(hipSetDevice(0));
  scale_add<<<1, 64>>>(values.data, 1, 1);
  HIP(hipDeviceSynchronize());
}

FEATURE(migration) {
  const size_t count = 1 << 20, bytes = count * sizeof(int);
  auto time = [](const char *name, std::function<void()> enqueue) {
    Event start(nullptr);
    enqueue();
    std::printf("%s %.6f\n", name, Event(nullptr).since(start));
  };
  auto kernel_on = [](int *values) { return [=] { scale_add<<<count / 256, 256>>>(values, 1, 1); }; };
  int *plain, *prefetched, *preferred, *staying;
  for (int **p : {&plain, &prefetched, &preferred, &staying}) HIP(hipMallocManaged(p, bytes));
  HIP(hipMemAdvise(preferred, bytes, hipMemAdviseSetPreferredLocation, 0));
  HIP(hipMemAdvise(staying, bytes, hipMemAdviseSetPreferredLocation, hipCpuDeviceId));
  Array<int> own(count);
  kernel_on(own.data)();
  time("own", kernel_on(own.data));
  time("prefetch", [&] { HIP(hipMemPrefetchAsync(prefetched, bytes, 0)); });
  time("prefetch-again", [&] { HIP(hipMemPrefetchAsync(prefetched, bytes, 0)); });
  for (auto &memory : std::map<std::string, int *>{{"plain", plain}, {"prefetched", prefetched}, {"preferred", preferred}, {"staying", staying}}) {
    time((memory.first + "-first").c_str(), kernel_on(memory.second));
    time((memory.first + "-second").c_str(), kernel_on(memory.second));
    CHECK(memory.second[count - 1] == 2);
  }
}
