#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::Not;

std::string overlapped(const std::string& sizes) {
  return "time_tile('t', {" + sizes + "}, {shape = 'overlapped'})\n";
}

constexpr auto kBoxInTime = R"(void box(int steps, int n, int m, double u[2][n][m]) {
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++) {
        const int a = t % 2;
        u[1 - a][i][j] = 0.1 * (u[a][i - 1][j - 1] + u[a][i - 1][j] + u[a][i - 1][j + 1] + u[a][i][j - 1] +
                                u[a][i][j] + u[a][i][j + 1] + u[a][i + 1][j - 1] + u[a][i + 1][j] +
                                u[a][i + 1][j + 1]);
      }
})";

TEST(Overlapped, RunsTwoArraysInTurnOnCopiesWithAHalo) {
  constexpr auto kJacobi = R"(void jacobi(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) b[i] = 0.5 * (a[i - 1] + a[i + 1]);
      for (int j = 1; j < n - 1; j++) a[j] = 0.5 * (b[j - 1] + b[j + 1]);
    }
  })";
  EXPECT_THAT(compile(kJacobi, "print(" + overlapped("3, 8") + ") vectorize('i') unroll('j', 2)"),
              AllOf(RunsLikeSource(), Prints("tt\tii"), Emits("#pragma omp for"), Emits("[20];"),
                    Emits("[18];"), Emits("a_before["), Not(Emits("b_before["))));
}

TEST(Overlapped, TakesPartialSumsAfterwards) {
  EXPECT_THAT(compile(kBoxInTime, overlapped("3, 8, 16") + "partial_sums('S1')"),
              AllOf(RunsLikeSource(), Emits("u_before[")));
}

TEST(Overlapped, TakesPartialSumsBeforehand) {
  EXPECT_THAT(compile(kBoxInTime, "partial_sums('S1')\n" + overlapped("3, 8, 16")),
              AllOf(RunsLikeSource(), Emits("u_before[")));
}

TEST(Overlapped, TakesFieldsWithNestsOfDifferentDepths) {
  constexpr auto kFields =
      R"(void fields(int steps, int n, int m, float source[steps], float e[n][m], float h[n][m]) {
    for (int t = 0; t < steps; t++) {
      float drive = 2 * source[t];
      for (int j = 0; j < m; j++) e[0][j] = drive;
      for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++) e[i][j] -= 0.5f * (h[i][j] - h[i - 1][j]);
      for (int i = 0; i < n - 1; i++)
        for (int j = 0; j < m - 1; j++) {
          float curl = e[i + 1][j] - e[i][j + 1];
          h[i][j] -= 0.7f * curl;
        }
    }
  })";
  EXPECT_THAT(compile(kFields, overlapped("2, 8, 8")),
              AllOf(RunsLikeSource(), Emits("e_before["), Emits("h_before[")));
}

TEST(Overlapped, WrapsTheHaloAroundAPeriodicGrid) {
  constexpr auto kRing = R"(void ring(int steps, int n, double speed[n], double *now, double *next) {
    for (int t = 0; t < steps; t++) {
      for (int i = 0; i < n; i++) next[i] = speed[i] * (now[(i + n - 1) % n] + now[(i + 1) % n]);
      double *old = now;
      now = next;
      next = old;
    }
  })";
  EXPECT_THAT(compile(kRing, overlapped("3, 8")),
              AllOf(RunsLikeSource(), Emits("[14];"), Emits("shorter along i than the halo")));
}

TEST(Overlapped, WrapsThroughGhostCells) {
  constexpr auto kGhosts = R"(void ring(int steps, int n, double a[n + 2], double b[n + 2]) {
    for (int t = 0; t < steps; t++) {
      a[0] = a[n];
      a[n + 1] = a[1];
      for (int i = 1; i <= n; i++) b[i] = 0.5 * (a[i - 1] + a[i + 1]) + i;
      for (int i = 1; i <= n; i++) a[i] = b[i];
    }
  })";
  EXPECT_THAT(compile(kGhosts, overlapped("2, 8")), AllOf(RunsLikeSource(), Emits("than the halo")));
}

TEST(Overlapped, KeepsAWindowOfALocalArrayOverAllSteps) {
  constexpr auto kHistory = R"(void heat(int steps, int n, double rate[n], double u0[n]) {
    double u[steps + 1][n + 1];
    for (int i = 0; i < n; i++) u[0][i] = u0[i];
    for (int t = 0; t < steps; t++)
      for (int x = 0; x < n; x++)
        u[t + 1][x] = rate[x] * (u[t][x > 0 ? x - 1 : 0] + u[t][x < n - 1 ? x + 1 : n - 1]);
    for (int j = 0; j < n; j++) u0[j] = u[steps][j];
  })";
  EXPECT_THAT(compile(kHistory, overlapped("4, 8")), AllOf(RunsLikeSource(), Emits("[2][16];")));
}

TEST(Overlapped, AddsToASumOnlyInTheOwningTile) {
  constexpr auto kCount = R"(long count(int steps, int n, int a[n], int b[n]) {
    long positive = 0;
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) b[i] = (a[i - 1] + a[i + 1]) / 2;
      for (int i = 1; i < n - 1; i++) {
        a[i] = b[i];
        positive += b[i] > 0;
      }
    }
    return positive;
  })";
  EXPECT_THAT(compile(kCount, overlapped("3, 8")), RunsLikeSource());
}

TEST(Overlapped, RefusesAHaloWithoutBound) {
  constexpr auto kSeidel = R"(void seidel(int steps, int n, double a[n]) {
    for (int t = 0; t < steps; t++)
      for (int i = 1; i < n - 1; i++)
        a[i] = 0.5 * (a[i - 1] + a[i + 1]);
  })";
  EXPECT_THAT(compile(kSeidel, overlapped("4, 16")),
              IsRefusedWith(
                  {"halo without bound along i", source_line(4), "a[i - 1] in the same sweep", "wavefront"}));
}

TEST(Overlapped, JoinsARingWhoseStencilReachesFar) {
  const auto ring = [](const std::string& taps) {
    return compile(R"(void ring(int steps, int n, double *a, double *b) {
      for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) b[i] = 0.3 * (a[i] + )" +
                       taps + R"();
        for (int i = 0; i < n; i++) a[i] = b[i];
      }
    })",
                   R"(time_tile("t", {3, 16}, {shape = "overlapped"}))");
  };
  EXPECT_THAT(ring("a[(i + n - 1) % n] + a[(i + 2) % n]"), RunsLikeSource());
  EXPECT_THAT(ring("a[(i + n - 3) % n] + a[(i + 3) % n]"), RunsLikeSource());
}

TEST(Overlapped, RefusesToWriteBackAStoreThatWraps) {
  constexpr auto kPush = R"(void push(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
      for (int i = 0; i < n; i++) b[(i + 1) % n] = 0.9 * a[i];
      for (int i = 0; i < n; i++) a[i] = b[i];
    }
  })";
  EXPECT_THAT(compile(kPush, R"(time_tile("t", {3, 16}, {shape = "overlapped"}))"),
              IsRefusedWith({source_line(3), "across the seam"}));
  EXPECT_THAT(compile(kPush, R"(time_tile("t", {3, 16}))"), RunsLikeSource());
}

}  // namespace
}  // namespace floe::test
