// Sparse kernels with one signature, so that one driver can run them all.
#pragma once
#include <string>

namespace floe::test {

inline std::string sparse_kernel(const std::string& loops) {
  return "void kernel(int n, int width, const int *ptr, const int *col, const double *val, const double *x,\n"
         "            double *y) {\n  (void)width, (void)x;\n" +
         loops + "\n}\n";
}

inline const std::string kSparseProduct = sparse_kernel(R"(  for (int i = 0; i < n; i++)
    for (int j = ptr[i]; j < ptr[i + 1]; j++)
      y[i] += val[j] * x[col[j]];)");

inline const std::string kScaledProduct = sparse_kernel(R"(  for (int i = 1; i <= n; i++) {
    double sum = 0;
    for (long j = ptr[i - 1] + 1; j <= ptr[i]; j++) sum += val[j - 1] * x[col[j - 1]];
    y[i - 1] = 2 * sum - 3 * y[i - 1];
  })");

inline const std::string kSeveralVectors = sparse_kernel(R"(  for (int i = 0; i < n; i++)
    for (int j = ptr[i]; j < ptr[i + 1]; j++) {
      const double a = val[j], *from = x + col[j] * width;
      for (int v = 0; v < width; v++) y[i * width + v] += a * from[v];
    })");

inline const std::string kTransposed = sparse_kernel(R"(  for (int i = 0; i < n; i++)
    for (int j = ptr[i]; j < ptr[i + 1]; j++)
      y[col[j]] += val[j] * x[i];)");

inline const std::string kSampled = sparse_kernel(R"(  for (int i = 0; i < n; i++)
    for (int j = ptr[i]; j < ptr[i + 1]; j++) {
      double dot = 0;
      for (int v = 0; v < width; v++) dot += x[i * width + v] * x[col[j] * width + v];
      y[j] = val[j] * dot;
    })");

inline const std::string kMinPlus = sparse_kernel(R"(  for (int i = 0; i < n; i++) {
    double best = 1000;
    for (int j = ptr[i]; j < ptr[i + 1]; j++) {
      double through = x[col[j]] + val[j];
      if (through < best) best = through;
    }
    y[i] = best;
  })");

inline const std::string kBackwardSolve = sparse_kernel(R"(  for (int i = n - 1; i >= 0; i--) {
    double rest = x[i];
    for (int j = ptr[i + 1] - 1; j >= ptr[i]; j--) rest -= val[j] * y[col[j]];
    y[i] = rest / 999;
  })");

inline const std::string kGaussSeidel = sparse_kernel(R"(  for (int sweep = 0; sweep < width; sweep++)
    for (int i = 0; i < n; i++) {
      double rest = x[i], diagonal = 999;
      for (int j = ptr[i]; j < ptr[i + 1]; j++) {
        int c = col[j];
        if (c == i) diagonal += val[j]; else rest -= val[j] * y[c];
      }
      y[i] = rest / diagonal;
    })");

}  // namespace floe::test
