// Compares rocPRIM's sort, scan and reduction of as many items as the argument says with the standard library's.

#include "check.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

// Calls an algorithm once for the size of its temporary storage, and once to run it.
template <typename F>
static void run(F algorithm) {
  size_t bytes;
  HIP(algorithm(nullptr, bytes));
  Array<char> storage(bytes);
  HIP(algorithm(storage.data, bytes));
  HIP(hipDeviceSynchronize());
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  const size_t n = std::atol(argv[1]);
  std::mt19937 random(1);
  auto items = sequence<unsigned>(n, [&](size_t) { return random(); });
  Array<unsigned> in(items), out(n), sum(1);

  run([&](void *storage, size_t &bytes) { return rocprim::reduce(storage, bytes, in.data, sum.data, n); });
  CHECK(sum.read()[0] == std::accumulate(items.begin(), items.end(), 0u));

  std::vector<unsigned> sums(n);
  std::partial_sum(items.begin(), items.end(), sums.begin());
  run([&](void *storage, size_t &bytes) { return rocprim::inclusive_scan(storage, bytes, in.data, out.data, n); });
  CHECK(out.read() == sums);

  std::sort(items.begin(), items.end());
  run([&](void *storage, size_t &bytes) { return rocprim::radix_sort_keys(storage, bytes, in.data, out.data, n); });
  CHECK(out.read() == items);
  std::puts("ok");
}
