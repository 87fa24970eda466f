// What crosses between C and CUDA.
#include "harness/emulation.h"
#include "test/cuda/kernels.h"
#include "test/support/compiled.h"
#include "test/support/programs.h"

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

TEST(CudaInput, MayMixMembersAndInitialiseLocalArrays) {
  const auto source = R"(struct body { int id, kind; double mass; };
  void kernel(int n, const struct body *p, double *w) {
    for (int i = 0; i < n; i++) {
      const double factors[2][3] = {{1, p[i].mass}, {i, 2, 3}};
      w[i] = factors[i % 2][p[i].kind % 3 < 0 ? 0 : p[i].kind % 3] * p[i].mass;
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

TEST(CudaInput, IsRefusedIfTheHostCannotTellWhatToCopy) {
  const auto with = [](const std::string& parameter, const std::string& statement) {
    return compile(
        "void kernel(int n, float *x, " + parameter + ") { for (int i = 0; i < n; i++) " + statement + " }",
        kGpuRows);
  };
  EXPECT_THAT(with("int *h", "h[(int)(x[i] * 10 - 6)]++;"), IsRefusedWith({"which elements of h", "exact"}));
  EXPECT_THAT(with("int *h", "h[(int)((x[i] - 6) * 10)]++;"), IsAccepted());
  EXPECT_THAT(with("float *z", "{ x[i] *= 2; if (x[i] > 0) x[i] += z[i]; }"), IsRefusedWith({"as in z[n]"}));
  EXPECT_THAT(with("float z[n]", "{ x[i] *= 2; if (x[i] > 0) x[i] += z[i]; }"), IsAccepted());
}

TEST(CudaInput, MayReduceUnderATest) {
  const auto source = R"(void kernel(int n, int m, const int *on, int a[n][m]) {
    for (int i = 0; i < n; i++)
      if (on[i] > 0) {
        int sum = 0;
        for (int j = 0; j < m; j++) sum += a[i][j];
        for (int k = 0; k < m; k++) a[i][k] = sum;
      }
  })";
  EXPECT_THAT(compile(source, R"(cudaize{block = {"i"}, threads = {64}})"), RunsLikeSource());
}

class CudaCaller : public InFolder {
 protected:
  [[nodiscard]] Outcome compile_to(const std::string& source, const std::string& recipe) const {
    return floe({"compile", folder_.write("kernel.c", source), folder_.write("recipe.lua", recipe), "-o",
                 folder_.path("out.c")});
  }

  /// Builds the program `caller` for the emulator, with `more` at the end of its CUDA.
  void build(const std::string& source, const std::string& recipe, const std::string& caller,
             const std::string& more = "") const {
    ASSERT_THAT(compile_to(source, recipe), ExitsWith(0));
    Words words{"cc", "-fopenmp",
                folder_.write("main.c", "#include <stdio.h>\n#include \"out.c\"\n" + caller), "-o",
                folder_.path("caller")};
    words.append_range(
        harness::compile_for_emulator(folder_, folder_.write("all.cu", "#include \"out.cu\"\n" + more)));
    ASSERT_THAT(run(words), ExitsWith(0));
  }

  [[nodiscard]] Outcome run_with(const std::string& setting) const {
    return run({"env", setting, folder_.path("caller")});
  }
};

TEST_F(CudaCaller, CopiesOnlyWhatItMustAndFallsBackWithoutMemory) {
  const auto source = R"(void kernel(int steps, int n, double a[n][n], double work[n][n], double b[n][n]) {
    for (int t = 0; t < steps; t++)
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
          work[i][j] = a[i][j] + t;
          b[i][j] = 2 * work[i][j];
        }
  })";
  build(source, R"(cudaize{block = {"i"}, thread = {"j"}, threads = {4}})", R"(int main(void) {
      double a[4][4] = {[2][2] = 5}, work[4][4], b[4][4] = {[1][3] = 7};
      kernel(3, 4, a, work, b);
      printf("%g %g", b[2][2], b[1][3]);
    })");
  EXPECT_EQ(run_with("FLOE_EMULATOR_COUNTS=" + folder_.path("counts")).output, "14 7");
  const emulator::Counts counts = harness::read_counts(folder_.path("counts"));
  EXPECT_EQ(counts.bytes_to_device, 6 * sizeof(double));
  EXPECT_EQ(counts.bytes_to_host, 8 * sizeof(double));
  const Outcome starved = run_with("FLOE_EMULATOR_MEMORY=0");
  EXPECT_EQ(starved.output, "14 7");
  EXPECT_EQ(starved.errors, "floe: kernel: running on the CPU: out of memory\n");
}

TEST_F(CudaCaller, QueuesWorkOnDevicePointersBeyondTheGridsLimit) {
  const auto source = R"(void kernel(int n, int a[n][2]) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < 2; j++) a[i][j] = i + j;
  })";
  build(source, R"(assume("n > 1") cudaize{block = {"j", "i"}})",
        "void call(void);\nint main(void) { call(); }", R"(extern "C" void call() {
      int *a, last = 0;
      cudaMalloc((void **)&a, 2 * 65540 * sizeof *a);
      const bool is_right = kernel_device(65540, a, nullptr) == cudaSuccess && kernel_device(1, a, nullptr) == cudaErrorInvalidValue;
      cudaMemcpy(&last, a + 2 * 65540 - 1, sizeof last, cudaMemcpyDeviceToHost);
      cudaFree(a);
      printf("%d %d", is_right, last);
    })");
  EXPECT_EQ(run_with("FLOE_EMULATOR_SEED=0").output, "1 65540");
}

TEST_F(CudaCaller, NeverOverwritesCudaOfTheUsers) {
  const std::string own = folder_.write("out.cu", "// Mine.\n");
  EXPECT_THAT(compile_to(kGpuRowSums, kGpuRows).errors, testing::HasSubstr("which Floe did not write"));
  EXPECT_EQ(read_file(own), "// Mine.\n");
}

}  // namespace
}  // namespace floe::test
