// Time loops that several tests transform.
#pragma once

namespace floe::test {

inline constexpr auto kJacobi = R"(void jacobi(int steps, int n, int m, double a[n][m], double b[n][m]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        a[i][j] = 0.25 * (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]);
  }
})";

inline constexpr auto kSeidel = R"(void seidel(int steps, int n, int m, double a[n][m], double b[n][m]) {
  for (int t = 1; t <= steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        a[i][j] = (a[i - 1][j - 1] + a[i - 1][j + 1] + a[i][j - 1] + a[i + 1][j - 1] + a[i + 1][j + 1] + b[i][j]) / 6;
})";

inline constexpr auto kTorus = R"(void torus(int steps, int n, int m, double *a, double *b) {
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++)
        b[i * m + j] = 0.25 * (a[(i + n - 1) % n * m + j] + a[(i + 1) % n * m + j] +
                               a[i * m + (j + m - 1) % m] + a[i * m + (j + 1) % m]);
    double *const old = a;
    a = b;
    b = old;
  }
})";

/// A factor for each step and one for each row, a source at one point, and a count over all points.
inline constexpr auto kForced = R"(long forced(int steps, int n, int m, double a[n][m], double b[n][m]) {
  long hot = 0;
  for (int t = steps; t > 0; t--) {
    const double gain = 0.25 - 0.01 / t;
    a[n / 2][m / 2] += 1.0 / t;
    for (int i = n - 2; i > 0; i--) {
      const double drift = 0.001 * i;
      for (int j = 1; j < m - 1; j++)
        b[i][j] = drift + gain * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
    }
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++) {
        a[i][j] = b[i][j];
        hot += b[i][j] > 0.5;
      }
  }
  return hot;
})";

}  // namespace floe::test
