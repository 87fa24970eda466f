// Kernels that the tests of CUDA output share.
#pragma once

namespace floe::test {

inline constexpr auto kGpuProduct =
    R"(void kernel(int n, int m, int p, float A[n][p], float B[p][m], float C[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < p; k++)
        C[i][j] += A[i][k] * B[k][j];
})";

inline constexpr auto kGpuProductTiles = R"(tile({"i", "j"}, {8, 8}) tile("k", 4)
  cudaize{block = {"jj", "ii"}, thread = {"j", "i"}}
)";

inline constexpr auto kGpuSweep = R"(void kernel(int n, int m, double a[n][m], double b[n][m]) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < m - 1; j++)
      b[i][j] = a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j];
})";

inline constexpr auto kGpuRowSums = R"(void kernel(int n, int m, double A[n][m], double *y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < m; j++) sum += A[i][j];
    y[i] = sum;
  }
})";

/// Maps the loop i of a kernel to blocks of 32 threads.
inline constexpr auto kGpuRows = R"(tile("i", 32) cudaize{block = {"ii"}, thread = {"i"}} )";

}  // namespace floe::test
