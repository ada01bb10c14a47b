// Multiplies a CSR matrix by a vector with the prebuilt rocSPARSE, by both of its methods.

#include <rocsparse/rocsparse.h>

#include <random>

#include "check.h"

#define SPARSE(call) CHECK((call) == rocsparse_status_success)

int main() {
  const int n = 5000;
  const double alpha = 2, beta = 0;
  std::mt19937 random(1);
  auto x = sequence<double>(n, [&](int) { return random() % 9; });
  std::vector<int> starts{0}, columns;
  std::vector<double> values, want(n);
  for (int row = 0; row < n; row++) {
    const int gap = row % 1000 == 7 ? 2 : 600;  // a few rows are long
    for (int column = random() % gap; column < n; column += 1 + random() % gap) {
      columns.push_back(column);
      values.push_back(int(random() % 17) - 8);  // small integers sum exactly in any order
      want[row] += alpha * values.back() * x[column];
    }
    starts.push_back(columns.size());
  }

  Array<int> device_starts(starts), device_columns(columns);
  Array<double> device_values(values), device_x(x);
  rocsparse_handle handle;
  rocsparse_mat_descr matrix;
  rocsparse_mat_info analysis;
  SPARSE(rocsparse_create_handle(&handle));
  SPARSE(rocsparse_create_mat_descr(&matrix));
  SPARSE(rocsparse_create_mat_info(&analysis));
  SPARSE(rocsparse_dcsrmv_analysis(handle, rocsparse_operation_none, n, n, values.size(), matrix, device_values.data,
                                   device_starts.data, device_columns.data, analysis));
  for (rocsparse_mat_info info : {rocsparse_mat_info{}, analysis}) {
    Array<double> y(n);
    SPARSE(rocsparse_dcsrmv(handle, rocsparse_operation_none, n, n, values.size(), &alpha, matrix, device_values.data,
                            device_starts.data, device_columns.data, info, device_x.data, &beta, y.data));
    CHECK(y.read() == want);
  }
  SPARSE(rocsparse_destroy_handle(handle));
  std::puts("ok");
}
