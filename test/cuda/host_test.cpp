// What crosses between C and CUDA.
#include "test/cuda/kernels.h"
#include "test/support/compiled.h"

namespace floe::test {
namespace {

TEST(CudaInput, MayUseTheProgramsTypesMacrosAndFunctions) {
  const auto source = R"(#include <math.h>
  #include <stddef.h>
  #define HALF 0.5
  typedef float real;
  enum { Three = 3 };
  struct grid { size_t rows; struct { char tag; real new; } *cell; real gain; };
  static real table[4] = {1, 2, 3, 4};
  static inline real square(real this) { return this * this; }
  void kernel(struct grid *g, long class, _Bool negates, long *out) {
    for (size_t i = 0; i < g->rows; i++) {
      const real root = sqrt(g->cell[i].new) * HALF;
      g->cell[i].new = square(root) * g->gain + table[i % 4] / Three;
      out[i] = (long)i * 0x100000000 + (negates ? -class : class);
    }
  })";
  EXPECT_THAT(compile(source, kGpuRows), RunsLikeSource());
}

TEST(CudaInput, MayHaveRowsBehindPointers) {
  const auto source = R"(void kernel(int n, float **a, float **b) {
    for (int i = 1; i < n; i++)
      for (int j = 0; j < i; j++) b[i][j] = a[i][j] + a[i - 1][0];
  })";
  EXPECT_THAT(compile(source, R"(cudaize{block = {"i"}, thread = {"j"}, threads = {8}})"), RunsLikeSource());
}

TEST(CudaInput, MaySwapItsBuffers) {
  const auto source = R"(void kernel(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) b[i] = (a[i - 1] + a[i + 1]) / 2;
      double *old = a;
      a = b;
      b = old;
    }
  })";
  EXPECT_THAT(compile(source, kGpuRows), RunsLikeSource());
}

TEST(CudaInput, MayEndItsTimeLoopOnData) {
  const auto source = R"(int kernel(int n, int *a) {
    int largest = 9, rounds = 0;
  #pragma scop
    while (largest > 1 && rounds++ < 8) {
      largest = 0;
      for (int i = 0; i < n; i++) {
        a[i] /= 2;
        largest = a[i] > largest ? a[i] : largest;
      }
      if (largest == 2) break;
    }
  #pragma endscop
    return rounds;
  })";
  EXPECT_THAT(compile(source, kGpuRows), RunsLikeSource());
}

TEST(CudaInput, IsRefusedByNameWhereNoGpuCanRunIt) {
  const auto with = [](const std::string& declarations, const std::string& statement) {
    return compile(
        declarations + "\nvoid kernel(int n, T *a, T *b) {\nfor (int i = 0; i < n; i++)\n" + statement + "}",
        kGpuRows);
  };
  EXPECT_THAT(with("typedef long double T;", "a[i] += 1;"),
              IsRefusedWith({source_line(4), "float and double"}));
  EXPECT_THAT(with("typedef struct { int x; } T;", "a[i] = b[i];"),
              IsRefusedWith({source_line(4), "a[i] cannot be moved"}));
  EXPECT_THAT(with("typedef int T; int f(int);", "a[i] = f(i);"),
              IsRefusedWith({source_line(4), "cannot run on a GPU"}));
}

}  // namespace
}  // namespace floe::test
