// What kernels use.

#include <hip/hip_cooperative_groups.h>

FEATURE(query) {
  hipDeviceProp_t p;
  HIP(hipGetDeviceProperties(&p, 0));
  std::printf("%s, %s: %d units at %d MHz, %zu bytes, %zu of LDS, %d of L2, waves of %d\n", p.name, p.gcnArchName,
              p.multiProcessorCount, p.clockRate / 1000, p.totalGlobalMem, p.sharedMemPerBlock, p.l2CacheSize, p.warpSize);
}

__global__ void reverse(int *values, int count) {
  __shared__ int offset;
  extern __shared__ int staged[];
  if (threadIdx.x == 0) offset = 7;
  for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = staged[count - 1 - i] + offset;
}

FEATURE(lds) {
  const int count = 15000;
  Array<int> values(sequence(count, [](int i) { return i; }));
  reverse<<<1, 320, 4 * count>>>(values.data, count);
  CHECK(values.read() == sequence(count, [](int i) { return count - 1 - i + 7; }));
}

template <int size>
__global__ void spill(int *out, int shift) {
  volatile int own[size];
  for (int i = 0; i < size; i++) own[i] = item() * size + i;
  __syncthreads();
  out[item()] = own[(item() + shift) % size];
}

template <int size>
static void check_spill() {
  Array<int> out(512);
  spill<size><<<2, 256>>>(out.data, 5);
  CHECK(out.read() == sequence(512, [](int i) { return i * size + (i + 5) % size; }));
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void recurse(int *out) { out[item()] = fibonacci(item() % 8); }

FEATURE(scratch) {
  check_spill<8>();
  check_spill<300>();
  check_spill<2000>();
  Array<int> out(8);
  recurse<<<1, 8>>>(out.data);
  CHECK(out.read() == std::vector<int>({0, 1, 1, 2, 3, 5, 8, 13}));
}

__global__ void exchange(int *out) {
  int lane = threadIdx.x % warpSize, sum = lane;
  for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_xor(sum, step);
  int *own = out + 6 * item();
  own[0] = sum;
  own[1] = __shfl(item(), 3);
  own[2] = __shfl_up(item(), 1);
  own[3] = __shfl_down(item(), 2, 16);
  own[4] = __popcll(__ballot(lane % 4 == 1));
  own[5] = 2 * __any(lane == 9) + __all(lane != 9);
}

FEATURE(warps) {
  int warp;
  HIP(hipDeviceGetAttribute(&warp, hipDeviceAttributeWarpSize, 0));
  Array<int> out(6 * 128);
  exchange<<<1, 128>>>(out.data);
  std::vector<int> want;
  for (int i = 0; i < 128; i++) {
    want.insert(want.end(), {warp * (warp - 1) / 2, i / warp * warp + 3, i % warp ? i - 1 : i, i % 16 < 14 ? i + 2 : i, warp / 4, 2});
  }
  CHECK(out.read() == want);
}

__global__ void print() {
  if (item() == 70) printf("%08x %s %5.2f %lld\n", 0xbeef, "text", 3.14159, -(1ll << 40));
}

FEATURE(printf) {
  print<<<2, 64>>>();
  HIP(hipDeviceSynchronize());
}

__global__ void allocate(int **blocks) {
  int *block = blocks[item()] = (int *)malloc(4 * (1 + item()));
  for (int i = 0; i <= item(); i++) block[i] = i;
}

__global__ void release(int **blocks, int *sums) {
  for (int i = 0; i <= item(); i++) sums[item()] += blocks[item()][i];
  free(blocks[item()]);
}

FEATURE(malloc) {
  Array<int *> blocks(96);
  Array<int> sums(96);
  allocate<<<3, 32>>>(blocks.data);
  release<<<3, 32>>>(blocks.data, sums.data);
  CHECK(sums.read() == sequence(96, [](int i) { return i * (i + 1) / 2; }));
}

// Each round, every group takes the values of the next one.
__global__ void rotate(int *values, int rounds) {
#if defined(__GFX12__) && !defined(__OPTIMIZE__)
  // The device libraries' barrier has a branch for older GPUs, which only the optimiser removes.
  struct {
    __device__ void sync() {
      static __device__ unsigned arrived;
      __syncthreads();
      if (threadIdx.x == 0) {
        __threadfence();
        unsigned all = (atomicAdd(&arrived, 1) / gridDim.x + 1) * gridDim.x;
        while (atomicAdd(&arrived, 0) < all) {}
        __threadfence();
      }
      __syncthreads();
    }
  } grid;
#else
  auto grid = cooperative_groups::this_grid();
#endif
  for (int round = 0; round < rounds; round++) {
    int next = values[(item() + blockDim.x) % (gridDim.x * blockDim.x)];
    grid.sync();
    values[item()] = next;
    grid.sync();
  }
}

FEATURE(cooperative) {
  int groups, rounds = 3;
  HIP(hipDeviceGetAttribute(&groups, hipDeviceAttributeMultiprocessorCount, 0));
  const int count = groups * 128;
  Array<int> values(sequence(count, [](int i) { return i; }));
  void *args[] = {&values.data, &rounds};
  for (int i = 0; i < 2; i++) HIP(hipLaunchCooperativeKernel((void *)rotate, groups, 128, args, 0, nullptr));
  CHECK(values.read() == sequence(count, [&](int i) { return (i + 2 * rounds * 128) % count; }));
}

// HIP's own assert and abort end in a trap.
__global__ void insist(int value) { assert(value == 1); }

FEATURE(assert) {
  insist<<<1, 1>>>(1);
  HIP(hipDeviceSynchronize());
  std::puts("the first assertion held");
  insist<<<1, 1>>>(2);
  HIP(hipDeviceSynchronize());
}
