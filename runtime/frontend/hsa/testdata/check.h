// What the test programs share: checks that end the program, and buffers.
#pragma once

#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(condition)                                                    \
  do {                                                                      \
    if (!(condition)) {                                                     \
      std::printf("FAILED %s:%d: %s\n", __FILE__, __LINE__, #condition);    \
      std::exit(1);                                                         \
    }                                                                       \
  } while (0)

#define HIP(call)                                                                       \
  do {                                                                                  \
    hipError_t error = (call);                                                          \
    if (error != hipSuccess) {                                                          \
      std::printf("FAILED %s:%d: %s\n", __FILE__, __LINE__, hipGetErrorName(error));    \
      std::exit(1);                                                                     \
    }                                                                                   \
  } while (0)

// An array in the current device's memory.
template <typename T>
struct Array {
  T *data;
  size_t count;

  explicit Array(size_t count) : count(count) {
    HIP(hipMalloc(&data, bytes()));
    HIP(hipMemset(data, 0, bytes()));
    HIP(hipStreamSynchronize(nullptr));
  }
  explicit Array(const std::vector<T> &values) : count(values.size()) {
    HIP(hipMalloc(&data, bytes()));
    HIP(hipMemcpy(data, values.data(), bytes(), hipMemcpyHostToDevice));
  }
  Array(const Array &) = delete;
  ~Array() { HIP(hipFree(data)); }

  size_t bytes() const { return count * sizeof(T); }

  std::vector<T> read() const {
    HIP(hipGetLastError());
    std::vector<T> values(count);
    HIP(hipMemcpy(values.data(), data, bytes(), hipMemcpyDeviceToHost));
    return values;
  }
};

template <typename T = int, typename F>
std::vector<T> sequence(size_t count, F at) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; i++) values[i] = at(i);
  return values;
}

__device__ inline int item() { return blockIdx.x * blockDim.x + threadIdx.x; }
