// The kinds of memory, and the ways of copying between them.

FEATURE(copies) {
  // HIP uses a kernel, a staging buffer or pinning, by size.
  for (size_t size : {1, 77, 5000, 70001, 3 << 20}) {
    auto want = sequence<char>(size, [](size_t i) { return i * 7 + i / 251; });
    Array<char> first(want), second(size);
    HIP(hipMemcpy(second.data, first.data, size, hipMemcpyDeviceToDevice));
    HIP(hipMemset(second.data + size / 3, 9, size / 2));
    std::memset(want.data() + size / 3, 9, size / 2);
    CHECK(second.read() == want);
  }
}

FEATURE(rectangles) {
  const size_t width = 100, height = 30;
  auto want = sequence(width * height, [](size_t i) { return i; });
  int *pinned, *pitched;
  size_t pitch;
  HIP(hipHostMalloc(&pinned, 4 * width * height));
  HIP(hipMallocPitch((void **)&pitched, &pitch, 4 * width, height));
  HIP(hipMemcpy2D(pitched, pitch, want.data(), 4 * width, 4 * width, height, hipMemcpyHostToDevice));
  HIP(hipMemset2D(pitched, pitch, 0, 8, height));
  HIP(hipMemcpy2D(pinned, 4 * width, pitched, pitch, 4 * width, height, hipMemcpyDeviceToHost));
  for (size_t i = 0; i < want.size(); i++) CHECK(pinned[i] == (i % width < 2 ? 0 : want[i]));
  HIP(hipFree(pitched));
  HIP(hipHostFree(pinned));
}

// The host and a kernel take turns at writing 256 ints, which the kernel finds at on_device.
static void take_turns(int *on_host, int *on_device) {
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < 256; i++) on_host[i] = i + round;
    scale_add<<<2, 128>>>(on_device, 3, 1);
    HIP(hipDeviceSynchronize());
    for (int i = 0; i < 256; i++) CHECK(on_host[i] == 3 * (i + round) + 1);
  }
}

FEATURE(pinned) {
  int *pinned, *mapped;
  HIP(hipHostMalloc(&pinned, 1024, hipHostMallocMapped));
  HIP(hipHostGetDevicePointer((void **)&mapped, pinned, 0));
  take_turns(pinned, mapped);
  HIP(hipHostFree(pinned));

  std::vector<int> own(256);
  HIP(hipHostRegister(own.data(), 1024, hipHostRegisterMapped));
  HIP(hipHostGetDevicePointer((void **)&mapped, own.data(), 0));
  take_turns(own.data(), mapped);
  HIP(hipHostUnregister(own.data()));
}

__managed__ int managed_variable[256];

FEATURE(managed) {
  int supported, read_mostly;
  HIP(hipDeviceGetAttribute(&supported, hipDeviceAttributeManagedMemory, 0));
  CHECK(supported);
  for (size_t size : {1024, 1 << 20, 1024}) {
    int *managed;
    HIP(hipMallocManaged(&managed, size));
    take_turns(managed, managed);
    HIP(hipMemAdvise(managed, size, hipMemAdviseSetReadMostly, 0));
    HIP(hipMemRangeGetAttribute(&read_mostly, 4, hipMemRangeAttributeReadMostly, managed, size));
    CHECK(read_mostly == 1);
    HIP(hipMemPrefetchAsync(managed, size, 0, nullptr));
    take_turns(managed, managed);
    HIP(hipFree(managed));
  }
  take_turns(managed_variable, managed_variable);
}

FEATURE(xnack) {
  static int global[256];
  int stack[256];
  std::vector<int> heap(256), large(1 << 20);
  for (int *own : {global, stack, heap.data(), large.data() + 99999}) take_turns(own, own);
}

__device__ int device_total = 5;
__constant__ int constant_table[4];

__global__ void sum_table() { atomicAdd(&device_total, constant_table[threadIdx.x % 4]); }

FEATURE(symbols) {
  int table[] = {1, 10, 100, 1000}, total;
  HIP(hipMemcpyToSymbol(HIP_SYMBOL(constant_table), table, sizeof table));
  sum_table<<<3, 8>>>();
  HIP(hipMemcpyFromSymbol(&total, HIP_SYMBOL(device_total), sizeof total));
  CHECK(total == 5 + 6 * 1111);
}

FEATURE(exhaustion) {
  size_t before, after, total;
  void *memory;
  HIP(hipMemGetInfo(&before, &total));
  CHECK(hipMalloc(&memory, total + 1) == hipErrorOutOfMemory);
  (void)hipGetLastError();
  HIP(hipMalloc(&memory, 64 << 20));
  HIP(hipMemGetInfo(&after, &total));
  CHECK(before - after >= 64 << 20);
  HIP(hipFree(memory));
}

FEATURE(peers) {
  int devices, reachable;
  HIP(hipGetDeviceCount(&devices));
  CHECK(devices == 2);
  const size_t count = 1 << 19;
  Array<int> first(sequence(count, [](size_t i) { return i; }));
  HIP(hipSetDevice(1));
  Array<int> second(count);
  HIP(hipDeviceCanAccessPeer(&reachable, 1, 0));
  CHECK(reachable);
  HIP(hipDeviceEnablePeerAccess(0, 0));
  scale_add<<<1, 64>>>(first.data, 2, 0);
  HIP(hipDeviceSynchronize());
  HIP(hipMemcpyPeer(second.data, 1, first.data, 0, first.bytes()));
  CHECK(second.read() == sequence(count, [](size_t i) { return i < 64 ? 2 * i : i; }));
  HIP(hipSetDevice(0));
}
