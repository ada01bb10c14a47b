#include "gemm.h"

#define ROCBLAS_BETA_FEATURES_API
#define ROCBLAS_NO_DEPRECATED_WARNINGS
#include <map>
#include <rocblas/rocblas.h>

static Tally solve(Problem &p) {
  static const std::map<std::string, rocblas_datatype> types = {
      {"f64", rocblas_datatype_f64_r},   {"f32", rocblas_datatype_f32_r}, {"f16", rocblas_datatype_f16_r},
      {"bf16", rocblas_datatype_bf16_r}, {"i32", rocblas_datatype_i32_r}, {"i8", rocblas_datatype_i8_r},
  };
  static rocblas_handle handle;
  if (!handle) CHECK(rocblas_create_handle(&handle));

  // Half of the f16 problems also sum in f16, which has kernels of its own.
  std::string compute = p.out == "f16" && p.random() % 2 ? "f16" : p.computeType();
  Bytes scaleAB = encode(compute, {alpha}), scaleC = encode(compute, {beta});
  auto operation = [](bool transpose) { return transpose ? rocblas_operation_transpose : rocblas_operation_none; };
  auto call = [&](auto function, auto... rest) {
    auto in = types.at(p.in), out = types.at(p.out);
    return function(handle, operation(p.transposeA), operation(p.transposeB), p.m, p.n, p.k, scaleAB.data(),
                    p.a.device, in, p.a.leading, p.a.stride, p.b.device, in, p.b.leading, p.b.stride, scaleC.data(),
                    p.c.device, out, p.c.leading, p.c.stride, p.d.device, out, p.d.leading, p.d.stride, p.batches,
                    types.at(compute), rocblas_gemm_algo_solution_index, rest...);
  };

  int count = 0;
  CHECK(call(rocblas_gemm_strided_batched_ex_get_solutions, 0u, nullptr, &count));
  std::vector<int> solutions(count);
  CHECK(call(rocblas_gemm_strided_batched_ex_get_solutions, 0u, solutions.data(), &count));
  std::sort(solutions.begin(), solutions.end());
  std::shuffle(solutions.begin(), solutions.end(), p.random);
  solutions.resize(std::min(solutions.size(), kernelsPerProblem));

  Tally tally;
  for (int solution : solutions) {
    CHECK(call(rocblas_gemm_strided_batched_ex, solution, 0u));
    tally.ran++, tally.wrong += !p.check(solution);
  }
  return tally;
}
