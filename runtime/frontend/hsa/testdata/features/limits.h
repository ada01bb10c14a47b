// Programs that go past a buffer, a stack or the host's memory.

__global__ void past(int *values, size_t at, int *seen) {
  *seen = values[at]++;  // the test expects the overrun on this line
}

static int reach(int *values, size_t at) {
  Array<int> seen(1);
  past<<<1, 1>>>(values, at, seen.data);
  return seen.read()[0];
}

static const size_t slack = (2 << 20) / sizeof(int);

FEATURE(overrun) {
  for (size_t count : {1000, 1 << 20}) {
    Array<int> values(count), neighbour(count);
    for (size_t at : {count, count + 1024, count + slack - 1}) {
      CHECK(reach(values.data, at) == 0);
      CHECK(reach(values.data, at) == 1);
    }
    CHECK(neighbour.read() == std::vector<int>(count));
  }
}

// Every load is wider than what remains of its buffer, and begins inside it.
__global__ void rounded_up(const int4 *__restrict__ three, const char *__restrict__ bytes, int *out) {
  typedef int Four __attribute__((ext_vector_type(4)));
  Four scalar = *(const Four *)three, vector = ((const volatile Four *)three)[item() / 1024];
  out[item()] = scalar.z + scalar.w + vector.z + bytes[item() * item() % 3];
}

FEATURE(straddling_loads) {
  Array<int> three(3), out(256);
  Array<char> bytes(3);
  rounded_up<<<4, 64>>>((const int4 *)three.data, bytes.data, out.data);
  CHECK(out.read() == std::vector<int>(256));
}

FEATURE(far_overrun) {
  Array<int> values(1000), neighbour(1000);
  reach(values.data, values.count + slack);
}

__device__ __noinline__ int descend(int depth) {
  volatile int frame[64];
  frame[depth % 64] = depth;
  return depth ? descend(depth - 1) + frame[depth % 64] : 0;
}

// Only the first wave goes deep, and not as far as all the others' stacks reach.
__global__ void deep(int *out) { out[item()] = descend(item() == 0 ? 100 : 0); }

FEATURE(stack_overflow) {
  Array<int> out(1024);
  deep<<<1, 1024>>>(out.data);
  out.read();
}

FEATURE(host_memory) {
  void *memory;
  for (int i = 0; i < 2; i++) CHECK(hipMalloc(&memory, size_t(800) << 30) == hipErrorOutOfMemory);
}
