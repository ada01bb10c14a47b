// Times a GEMM, and checks it against host arithmetic. Built with ROCBLAS defined it calls rocBLAS,
// and otherwise OpenBLAS, whose sgemm stands in for the narrow types.
//
//   gemm s|d|f16|bf16|i8 NN|NT|TN|TT M N K CALLS
//
// It prints the seconds of each call, a line each.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#ifdef ROCBLAS
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>
#else
#include <cblas.h>
#endif

// Problem is C = op(A) op(B), in column-major order.
struct Problem {
  bool transposeA, transposeB;
  int m, n, k, calls;

  int lda() const { return transposeA ? k : m; }
  int ldb() const { return transposeB ? n : k; }
  size_t a(size_t i, size_t l) const { return transposeA ? l + i * k : i + l * m; }
  size_t b(size_t l, size_t j) const { return transposeB ? j + l * n : l + j * k; }
};

static void require(bool ok, const char *what) {
  if (!ok) {
    std::fprintf(stderr, "gemm: %s\n", what);
    std::exit(1);
  }
}

static void timeCalls(const Problem &p, const std::function<void()> &call) {
  for (int i = 0; i < p.calls; i++) {
    auto began = std::chrono::steady_clock::now();
    call();
    std::printf("%.6f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  }
}

#ifdef ROCBLAS
template <class T> constexpr rocblas_datatype datatype = rocblas_datatype_f32_r;
template <> constexpr rocblas_datatype datatype<double> = rocblas_datatype_f64_r;
template <> constexpr rocblas_datatype datatype<_Float16> = rocblas_datatype_f16_r;
template <> constexpr rocblas_datatype datatype<__bf16> = rocblas_datatype_bf16_r;
template <> constexpr rocblas_datatype datatype<int8_t> = rocblas_datatype_i8_r;
template <> constexpr rocblas_datatype datatype<int32_t> = rocblas_datatype_i32_r;

template <class T> static T *toDevice(const std::vector<T> &host) {
  T *device;
  require(hipMalloc(&device, sizeof(T) * host.size()) == hipSuccess, "hipMalloc failed");
  require(hipMemcpy(device, host.data(), sizeof(T) * host.size(), hipMemcpyHostToDevice) == hipSuccess, "hipMemcpy failed");
  return device;
}

template <class In, class Out, class Sum>
static void multiply(const Problem &p, const std::vector<In> &a, const std::vector<In> &b, std::vector<Out> &c) {
  rocblas_handle handle;
  require(rocblas_create_handle(&handle) == rocblas_status_success, "rocblas_create_handle failed");
  In *deviceA = toDevice(a), *deviceB = toDevice(b);
  Out *deviceC = toDevice(c);
  auto operation = [](bool transpose) { return transpose ? rocblas_operation_transpose : rocblas_operation_none; };
  const Sum one = 1, zero = 0;
  timeCalls(p, [&] {
    rocblas_status status = rocblas_gemm_ex(handle, operation(p.transposeA), operation(p.transposeB), p.m, p.n, p.k, &one,
                                            deviceA, datatype<In>, p.lda(), deviceB, datatype<In>, p.ldb(), &zero,
                                            deviceC, datatype<Out>, p.m, deviceC, datatype<Out>, p.m, datatype<Sum>,
                                            rocblas_gemm_algo_standard, 0, 0);
    require(status == rocblas_status_success, rocblas_status_to_string(status));
    require(hipDeviceSynchronize() == hipSuccess, "the kernel failed");
  });
  require(hipMemcpy(c.data(), deviceC, sizeof(Out) * c.size(), hipMemcpyDeviceToHost) == hipSuccess, "hipMemcpy failed");
}
#else
template <class In, class Out, class Sum>
static void multiply(const Problem &p, const std::vector<In> &a, const std::vector<In> &b, std::vector<Out> &c) {
  auto operation = [](bool transpose) { return transpose ? CblasTrans : CblasNoTrans; };
  auto call = [&](auto gemm) {
    gemm(CblasColMajor, operation(p.transposeA), operation(p.transposeB), p.m, p.n, p.k, 1, a.data(), p.lda(), b.data(),
         p.ldb(), 0, c.data(), p.m);
  };
  timeCalls(p, [&] {
    if constexpr (sizeof(In) == sizeof(double)) {
      call(cblas_dgemm);
    } else {
      call(cblas_sgemm);
    }
  });
}
#endif

// The elements are small integers, so that sums are exact in any order.
template <class In, class Out = In, class Sum = In> static void run(const Problem &p) {
  std::mt19937 random(1);
  std::vector<In> a(size_t(p.m) * p.k), b(size_t(p.k) * p.n);
  for (auto *matrix : {&a, &b}) {
    for (In &element : *matrix) element = In(int(random() % 7) - 3);
  }
  std::vector<Out> c(size_t(p.m) * p.n);
  multiply<In, Out, Sum>(p, a, b, c);
  for (int sample = 0; sample < 2000; sample++) {
    size_t i = random() % p.m, j = random() % p.n;
    double sum = 0;
    for (int l = 0; l < p.k; l++) sum += double(a[p.a(i, l)]) * double(b[p.b(l, j)]);
    require(c[i + j * p.m] == Out(sum), "the result is wrong");
  }
}

int main(int argc, char **argv) {
  require(argc == 7 && std::string(argv[2]).size() == 2, "usage: gemm s|d|f16|bf16|i8 NN|NT|TN|TT M N K CALLS");
  const std::string type = argv[1];
  const Problem p{argv[2][0] == 'T', argv[2][1] == 'T', std::atoi(argv[3]), std::atoi(argv[4]), std::atoi(argv[5]), std::atoi(argv[6])};
  require(p.m > 0 && p.n > 0 && p.k > 0 && p.calls > 0, "the sizes and the number of calls must be positive");
  require(type == "s" || type == "d" || type == "f16" || type == "bf16" || type == "i8", "no such type");
  if (type == "d") run<double>(p);
#ifdef ROCBLAS
  else if (type == "f16") run<_Float16, _Float16, float>(p);
  else if (type == "bf16") run<__bf16, __bf16, float>(p);
  else if (type == "i8") run<int8_t, int32_t, int32_t>(p);
#endif
  else run<float>(p);
}
