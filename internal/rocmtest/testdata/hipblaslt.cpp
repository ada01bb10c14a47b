#include "gemm.h"

#include <hipblaslt/hipblaslt-ext.hpp>
#include <map>

static const std::map<std::string, hipDataType> types = {
    {"f64", HIP_R_64F}, {"f32", HIP_R_32F}, {"f16", HIP_R_16F},     {"bf16", HIP_R_16BF},
    {"i32", HIP_R_32I}, {"i8", HIP_R_8I},   {"fp8", HIP_R_8F_E4M3}, {"bf8", HIP_R_8F_E5M2},
};

static hipblasLtMatrixLayout_t layoutOf(const Matrix &matrix, const std::string &type, int32_t batches) {
  hipblasLtMatrixLayout_t layout;
  int64_t stride = matrix.stride;
  CHECK(hipblasLtMatrixLayoutCreate(&layout, types.at(type), matrix.rows, matrix.columns, matrix.leading));
  CHECK(hipblasLtMatrixLayoutSetAttribute(layout, HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, sizeof batches));
  CHECK(hipblasLtMatrixLayoutSetAttribute(layout, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
  return layout;
}

static Tally solve(Problem &p) {
  constexpr size_t workspaceSize = 64 << 20;
  static hipblasLtHandle_t handle;
  static void *workspace;
  if (!handle) {
    CHECK(hipblasLtCreate(&handle));
    CHECK(hipMalloc(&workspace, workspaceSize));
  }

  std::string scalar = p.computeType();
  auto compute = scalar == "f64" ? HIPBLAS_COMPUTE_64F : scalar == "i32" ? HIPBLAS_COMPUTE_32I : HIPBLAS_COMPUTE_32F;
  Bytes scaleAB = encode(scalar, {alpha}), scaleC = encode(scalar, {beta});
  hipblasOperation_t opA = p.transposeA ? HIPBLAS_OP_T : HIPBLAS_OP_N, opB = p.transposeB ? HIPBLAS_OP_T : HIPBLAS_OP_N;
  hipblasLtMatmulDesc_t product;
  CHECK(hipblasLtMatmulDescCreate(&product, compute, types.at(scalar)));
  CHECK(hipblasLtMatmulDescSetAttribute(product, HIPBLASLT_MATMUL_DESC_TRANSA, &opA, sizeof opA));
  CHECK(hipblasLtMatmulDescSetAttribute(product, HIPBLASLT_MATMUL_DESC_TRANSB, &opB, sizeof opB));
  auto a = layoutOf(p.a, p.in, p.batches), b = layoutOf(p.b, p.in, p.batches), cd = layoutOf(p.c, p.out, p.batches);

  std::vector<hipblasLtMatmulHeuristicResult_t> solutions;
  auto in = types.at(p.in), out = types.at(p.out);
  // It fails where the target has no kernel for these types.
  (void)hipblaslt_ext::getAllAlgos(handle, hipblaslt_ext::GemmType::HIPBLASLT_GEMM, opA, opB, in, in, out, out, compute, solutions);
  auto indexOf = [](auto solution) { return hipblaslt_ext::getIndexFromAlgo(solution.algo); };
  std::ranges::sort(solutions, {}, indexOf);
  std::shuffle(solutions.begin(), solutions.end(), p.random);

  Tally tally;
  for (auto &solution : solutions) {
    size_t needed = 0;
    if (tally.ran == kernelsPerProblem) break;
    if (hipblaslt_ext::matmulIsAlgoSupported(handle, product, scaleAB.data(), a, b, scaleC.data(), cd, cd, solution.algo, needed) ||
        needed > workspaceSize)
      continue;
    CHECK(hipblasLtMatmul(handle, product, scaleAB.data(), p.a.device, a, p.b.device, b, scaleC.data(), p.c.device, cd,
                          p.d.device, cd, &solution.algo, workspace, workspaceSize, nullptr));
    tally.ran++, tally.wrong += !p.check(indexOf(solution));
  }
  return tally;
}
