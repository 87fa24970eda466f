// C as people write it, from the source to code that runs.
#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;

TEST(CInput, FixedArraysMacrosLibmAndHelpers) {
  constexpr auto kSource = R"(#include <math.h>
    #define N 21
    #define AT(a, i, j) a[i][j]
    static float in[N][N], out[N][N];
    static inline float square(float x) { return x * x; }
    void norms(void) {
      for (int i = 0; i <= N - 1; i++)
        for (int j = 0; j != N; ++j) AT(out, j, i) = sqrtf(square(AT(in, i, j)) + 1.0f);
    })";
  EXPECT_THAT(compile(kSource, R"(tile({"j", "i"}, {4, 8}) vectorize("j") parallel("jj"))"),
              RunsLikeSource());
}

TEST(CInput, FlatArraysOfThreeDimensionsWithUnsignedCounters) {
  constexpr auto kSource = R"(#include <stddef.h>
    void prefix(size_t nx, size_t ny, size_t nz, double *a) {
      for (size_t x = 1; x < nx; x++)
        for (size_t y = 0; y < ny; y++)
          for (size_t z = 0; z < nz; z++) a[(x * ny + y) * nz + z] += a[((x - 1) * ny + y) * nz + z];
    })";
  EXPECT_THAT(compile(kSource, R"(permute{"y", "x"} parallel("y") vectorize("z"))"), RunsLikeSource());
}

TEST(CInput, RowPointersAndMembers) {
  constexpr auto kSource = R"(struct cell { float heat; int visits; };
    struct grid { int rows, cols; struct cell **at; };
    void warm(struct grid *g, double **source) {
      for (int r = 0; r < g->rows; r++)
        for (int c = 0; c < g->cols; c++) {
          g->at[r][c].heat += source[r][c];
          g->at[r][c].visits++;
        }
    })";
  EXPECT_THAT(compile(kSource, R"(permute{"c", "r"} parallel("c"))"), RunsLikeSource());
}

TEST(CInput, StridesDownCountingAndClampedBounds) {
  constexpr auto kSource = R"(#define MIN(a, b) ((a) < (b) ? (a) : (b))
    #define MAX(a, b) ((a) > (b) ? (a) : (b))
    void band(long n, double A[n][n], double x[n]) {
      for (long i = n - 1; i >= 0; i -= 2)
        for (long j = MAX(0, i - 5); j < MIN(n, i + 4); j += 3) A[i][j] *= x[j];
    })";
  EXPECT_THAT(compile(kSource, R"(tile({"j", "i"}, {4, 3}) unroll("j", 2))"), RunsLikeSource());
}

TEST(CInput, DivisionAndRemainderTruncate) {
  constexpr auto kSource = R"(void fold(int n, double x[n], double y[2 * n + 3]) {
      for (int i = -n; i < n; i++)
        if (i % 3 != -1 && i / 2 + n / 2 < n) y[i + n + i % 2 + 1] += x[i / 2 + n / 2];
    })";
  EXPECT_THAT(compile(kSource, R"(split("i", "i < 0") tile("i", 4) unroll("i", 2))"), RunsLikeSource());
}

TEST(CInput, ImperfectNestsWithTemporariesAndConditionsOnData) {
  constexpr auto kSource = R"(double clip(int n, int m, double A[n][m], double x[m], double y[n]) {
      double sum = 0;
      int i, j;
      for (i = 0; i < n; i++) {
        sum = 0;
        for (j = 0; j < m; j++) {
          double term = A[i][j] * x[j];
          if (term > 0.25) sum += term; else sum -= 1;
        }
        y[i] = sum;
      }
      return sum + i;
    })";
  EXPECT_THAT(compile(kSource, R"(tile({"i", "j"}, {4, 5}) parallel("ii"))"), RunsLikeSource());
}

TEST(CInput, AnOpenMpLoopStaysParallel) {
  constexpr auto kSource = R"(void scale(int n, float A[n][n]) {
    #pragma omp parallel for
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) A[i][j] *= 2;
    })";
  const Compiled result = compile(kSource, R"(unroll("j", 2))");
  EXPECT_THAT(result, RunsLikeSource());
  EXPECT_THAT(result.code, testing::ContainsRegex("#pragma omp parallel for[^\n]*\n *for \\(long i"));
}

constexpr auto kTwoRegions = R"(void twice(int n, double x[n], double y[n]) {
#pragma scop
  for (int i = 0; i < n; i++) x[i] += 1;
#pragma endscop
  x[0] = 7;
#pragma scop
  for (int j = 1; j < n; j++) y[j] = y[j - 1] + x[j];
#pragma endscop
})";

TEST(CInput, EachRegionGetsAFreshRunOfTheRecipe) {
  EXPECT_THAT(compile(kTwoRegions, R"(print(region().name, region().index, seen)
                                      seen = true
                                      if is_parallel(loops()[1]) then parallel("i") else unroll("j", 3) end)"),
              AllOf(RunsLikeSource(), Prints("twice\t1\tnil\ntwice\t2\tnil")));
}

TEST(CInput, ARefusalSaysInWhichRegion) {
  EXPECT_THAT(compile(kTwoRegions, R"(reverse("i"))"),
              IsRefusedWith({"no loop i", source_line(7), "region 2"}));
}

TEST(CInput, AnIrregularSubscriptMayTouchAnyElement) {
  constexpr auto kSource = R"(void scatter(int n, int place[n], double x[n], double y[n]) {
      for (int i = 0; i < n; i++) y[place[i]] = x[i];
    })";
  EXPECT_THAT(compile(kSource, R"(parallel("i"))"), IsRefusedWith({"an element of y", source_line(2)}));
  EXPECT_THAT(compile(kSource, R"(unroll("i", 4))"), RunsLikeSource());
}

TEST(CInput, ALoopThatDataEndIsPinned) {
  constexpr auto kSource = R"(void search(int n, double A[n][n], int found[n]) {
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
          if (A[i][j] > 0.9) { found[i] = j; break; }
    })";
  EXPECT_THAT(compile(kSource, R"(reverse("j"))"), IsRefusedWith({recipe_line(1), "kernel.c:"}));
  EXPECT_THAT(compile(kSource, R"(parallel("i") print(loops()[2].is_pinned))"),
              AllOf(RunsLikeSource(), Prints("true")));
  EXPECT_THAT(compile(kSource, "show()").printed, testing::HasSubstr("for j  [pinned]"));
}

TEST(CInput, AnUnknownCallKeepsItsOrder) {
  constexpr auto kSource = R"(void log_value(double);
    void report(int n, double x[n]) {
      for (int i = 0; i < n; i++) log_value(x[i]);
    })";
  EXPECT_THAT(compile(kSource, R"(reverse("i"))"), IsRefusedWith({"log_value", source_line(3)}));
}

TEST(CInput, AJumpOutOfTheRegionIsRefusedWithACaret) {
  constexpr auto kSource = R"(int find(int n, int x[n]) {
      for (int i = 0; i < n; i++)
        if (x[i] == 0) return i;
      return -1;
    })";
  EXPECT_THAT(compile(kSource, ""), IsRefusedWith({source_line(3), "return", "^"}));
}

}  // namespace
}  // namespace floe::test
