// Kernels that several files of tests use.
#pragma once

namespace floe::test {

inline constexpr auto kProduct =
    R"(void product(int m, int n, int p, double A[m][p], double B[p][n], double C[m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < p; k++)
        C[i][j] += A[i][k] * B[k][j];
})";

/// One dependence, of distance (1, -1).
inline constexpr auto kSweep = R"(void sweep(int n, int m, double A[n][m]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m - 1; j++)
      A[i][j] = 0.5 * (A[i][j] + A[i - 1][j + 1]);
})";

/// Two loops called i, where the second reads two elements ahead of the first.
inline constexpr auto kPipeline = R"(void pipeline(int n, double x[n], double y[n], double z[n]) {
  for (int i = 0; i < n; i++)
    y[i] = 2 * x[i];
  for (int i = 0; i < n - 2; i++)
    z[i] = y[i] + y[i + 2];
})";

}  // namespace floe::test
