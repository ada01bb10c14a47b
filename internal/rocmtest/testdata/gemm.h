// A library has hundreds of GEMM kernels, most of which it chooses only for large problems. This runs a
// random few of those that can solve a small one. The elements are small integers, so every type gives the
// exact product, whatever the order of the sums.
//
// Each argument is a problem: IN_OUT_TRANSPOSITIONS_M_N_K_BATCHES_SEED, as in f16_f32_NT_130_67_96_2_5.
// The output is in GoogleTest's form.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <hip/hip_runtime_api.h>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#define CHECK(call)                                  \
  if (int status = (call)) {                         \
    std::printf("%s: status %d\n", #call, status);   \
    std::exit(1);                                    \
  }

constexpr int alpha = 2, beta = -1;
constexpr size_t kernelsPerProblem = 8;

using Bytes = std::vector<unsigned char>;

template <typename T>
static void append(Bytes &bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(&*bytes.end() - sizeof value, &value, sizeof value);
}

// An integer as a float of those widths, in which it is exact.
static unsigned narrowFloat(int value, int exponentBits, int fractionBits) {
  if (value == 0) return 0;
  unsigned bits = std::bit_cast<unsigned>(float(std::abs(value)));
  unsigned exponent = (bits >> 23) - 127 + (1 << (exponentBits - 1)) - 1;
  return ((value < 0) << exponentBits | exponent) << fractionBits | (bits & 0x7fffff) >> (23 - fractionBits);
}

static Bytes encode(const std::string &type, const std::vector<int> &values) {
  Bytes bytes;
  void (*put)(Bytes &, int) = nullptr;
  if (type == "f64") put = [](Bytes &b, int v) { append<double>(b, v); };
  if (type == "f32") put = [](Bytes &b, int v) { append<float>(b, v); };
  if (type == "f16") put = [](Bytes &b, int v) { append<uint16_t>(b, narrowFloat(v, 5, 10)); };
  if (type == "bf16") put = [](Bytes &b, int v) { append<uint16_t>(b, narrowFloat(v, 8, 7)); };
  if (type == "fp8") put = [](Bytes &b, int v) { append<uint8_t>(b, narrowFloat(v, 4, 3)); };
  if (type == "bf8") put = [](Bytes &b, int v) { append<uint8_t>(b, narrowFloat(v, 5, 2)); };
  if (type == "i32") put = [](Bytes &b, int v) { append<int32_t>(b, v); };
  if (type == "i8") put = [](Bytes &b, int v) { append<int8_t>(b, v); };
  for (int value : values) put(bytes, value);
  return bytes;
}

// Batches of column-major matrices, with unused rows below each column.
struct Matrix {
  int rows, columns, leading, stride;
  std::vector<int> values;
  void *device = nullptr;

  int &at(int batch, int row, int column) { return values[batch * stride + column * leading + row]; }
  void upload(const std::string &type) {
    Bytes bytes = encode(type, values);
    if (!device) CHECK(hipMalloc(&device, bytes.size()));
    CHECK(hipMemcpy(device, bytes.data(), bytes.size(), hipMemcpyHostToDevice));
  }
  ~Matrix() { (void)hipFree(device); }
};

// D = alpha A B + beta C.
struct Problem {
  std::string in, out;
  bool transposeA, transposeB;
  int m, n, k, batches;
  std::mt19937 random;
  Matrix a, b, c, d;
  Bytes expected;

  explicit Problem(std::string name) {
    std::replace(name.begin(), name.end(), '_', ' ');
    std::string transpositions;
    unsigned seed;
    std::istringstream(name) >> in >> out >> transpositions >> m >> n >> k >> batches >> seed;
    random.seed(seed);
    transposeA = transpositions[0] == 'T', transposeB = transpositions[1] == 'T';
    int padding = random() % 2 * 8;
    fill(a, transposeA ? k : m, transposeA ? m : k, padding, 2);
    fill(b, transposeB ? n : k, transposeB ? k : n, padding, 1);
    fill(c, m, n, padding, 3);
    fill(d, m, n, padding, 3);
    a.upload(in), b.upload(in), c.upload(out), d.upload(out);

    std::vector<int> product = d.values;
    for (int batch = 0; batch < batches; batch++)
      for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
          int sum = 0;
          for (int l = 0; l < k; l++)
            sum += (transposeA ? a.at(batch, l, i) : a.at(batch, i, l)) * (transposeB ? b.at(batch, j, l) : b.at(batch, l, j));
          product[batch * d.stride + j * d.leading + i] = alpha * sum + beta * c.at(batch, i, j);
        }
    expected = encode(out, product);
  }

  void fill(Matrix &matrix, int rows, int columns, int padding, int largest) {
    matrix.rows = rows, matrix.columns = columns, matrix.leading = rows + padding, matrix.stride = matrix.leading * columns;
    matrix.values.resize(matrix.stride * batches);
    for (int &value : matrix.values) value = int(random() % (2 * largest + 1)) - largest;
  }

  // The type of alpha, of beta and of the sums.
  std::string computeType() const { return in == "f64" ? "f64" : in == "i8" ? "i32" : "f32"; }

  // Reports whether D is right, its unused rows included, and then restores it.
  bool check(int kernel) {
    Bytes got(expected.size());
    CHECK(hipMemcpy(got.data(), d.device, got.size(), hipMemcpyDeviceToHost));
    d.upload(out);
    size_t width = got.size() / d.values.size(), wrong = 0, first = 0;
    for (size_t i = d.values.size(); i-- > 0;) {
      unsigned char *element = &got[i * width], &top = element[width - 1];
      if (out != "i32" && top == 0x80 && std::all_of(element, &top, [](auto byte) { return byte == 0; })) top = 0; // -0
      if (std::memcmp(element, &expected[i * width], width)) wrong++, first = i;
    }
    if (wrong)
      std::printf("solution %d: %zu wrong, first in batch %zu, row %zu, column %zu\n", kernel, wrong, first / d.stride,
                  first % d.leading, first % d.stride / d.leading);
    return !wrong;
  }
};

struct Tally {
  size_t ran = 0, wrong = 0;
};

// The library's part: it tries up to kernelsPerProblem solutions.
static Tally solve(Problem &);

int main(int argc, char **argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (char *name : std::vector<char *>(argv + 1, argv + argc)) {
    std::printf("[ RUN      ] %s\n", name);
    Problem problem(name);
    Tally tally = solve(problem);
    std::printf("[ %s ] %s, with %zu kernels\n", tally.wrong ? "FAILED" : tally.ran ? "OK" : "SKIPPED", name, tally.ran);
  }
}
