// Compares the prebuilt rocRAND's generators with its header engines, run on the CPU.

#include "check.h"

#define FQUALIFIERS __host__ __device__
#include <rocrand/rocrand.h>
#include <rocrand/rocrand_philox4x32_10.h>
#include <rocrand/rocrand_xorwow.h>

const unsigned long long seed = 0x123456789;

static std::vector<unsigned> generate(rocrand_rng_type type, size_t count) {
  Array<unsigned> out(count);
  rocrand_generator generator;
  CHECK(rocrand_create_generator(&generator, type) == ROCRAND_STATUS_SUCCESS);
  CHECK(rocrand_set_seed(generator, seed) == ROCRAND_STATUS_SUCCESS);
  CHECK(rocrand_generate(generator, out.data, count) == ROCRAND_STATUS_SUCCESS);
  auto values = out.read();
  CHECK(rocrand_destroy_generator(generator) == ROCRAND_STATUS_SUCCESS);
  return values;
}

int main() {
  const size_t count = 1 << 20;
  rocrand_device::philox4x32_10_engine philox(seed, 0, 0);
  CHECK(generate(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, count) == sequence<unsigned>(count, [&](size_t) { return philox(); }));

  // The library deals its output among this many subsequences.
  const size_t engines = 512 * 256;
  auto got = generate(ROCRAND_RNG_PSEUDO_XORWOW, count);
  rocrand_device::xorwow_engine start(seed, 0, 0);
  for (size_t id = 0; id < engines; id++, start.discard_subsequence(1)) {
    auto engine = start;
    for (size_t i = id; i < count; i += engines) CHECK(got[i] == engine());
  }
  std::puts("ok");
}
