#include <algorithm>

#include "test/stencil/time_kernels.h"
#include "test/support/compiled.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// The generated loops, without the helpers before them and the original ones after.
std::string tiled_part(const Compiled& compiled) {
  const std::size_t first = compiled.code.find("#pragma omp parallel");
  return compiled.code.substr(first, compiled.code.rfind("} else {") - first);
}

TEST(TimeTile, StreamsTheOutermostAxisInsideTheStrips) {
  EXPECT_THAT(compile(kJacobi, listing_loops(R"(print(time_tile("t", {4, 2, 16})))")),
              AllOf(Prints("tt\tii\tjj\ntt jj ii t i j i j"), Emits("move back by 2 at each step of t"),
                    Emits("floe_await(team"), Not(Emits("#pragma omp for"))));
}

TEST(TimeTile, LeavesAxesWithoutASizeWhole) {
  EXPECT_THAT(compile(kJacobi, listing_loops(R"(time_tile("t", {3, 5}))")),
              AllOf(Prints("tt ii t i j i j"), RunsLikeSource()));
}

TEST(TimeTile, RunsARowOfDiamondsInParallel) {
  const Compiled result =
      compile(kJacobi, listing_loops(R"(time_tile("t", {9, 8, 16}, {shape = "diamond"}))"));
  EXPECT_THAT(result,
              AllOf(Prints("tt diamonds ii jj t i j i j"), RunsLikeSource(), Not(Emits("floe_await"))));
  EXPECT_THAT(result.code, ContainsRegex("for \\(long diamonds[^#]*#pragma omp for\n *for \\(long ii"));
}

TEST(TimeTile, FoldsAPeriodicGridInsteadOfCopyingIt) {
  const Compiled result = compile(kTorus, listing_loops(R"(time_tile("t", {4, 3, 8}))"));
  EXPECT_THAT(result, AllOf(Prints("tt jj ii t i j j i j j"), RunsLikeSource(), Emits("floe_await(team")));
  EXPECT_THAT(compile(kTorus, R"(split_boundary() time_tile("t", {4, 3}))"),
              AllOf(RunsLikeSource(), Emits("a_b_3[j - 1] + a_b_3[j + 1])")));
}

TEST(TimeTile, VectorisesGaussSeidelAcrossTheWavefront) {
  const Compiled result = compile(kSeidel, R"(time_tile("t", {3, 8, 16}, {lanes = 4}))");
  EXPECT_THAT(result,
              AllOf(RunsLikeSource(), Emits("j counts j + 2 * i"), Emits("const floe_f64x4 stored =")));
  EXPECT_THAT(compile(kSeidel, R"(time_tile("t", {3, 8, 16}, {lanes = 1}))"),
              AllOf(IsAccepted(), Not(Emits("f64x"))));
}

TEST(TimeTile, PassesADiagonalOnInRegisters) {
  const std::string nine = R"(void nine(int steps, int n, int m, float *u, const float *f) {
    for (int t = 0; t < steps; t++)
      for (int i = 1; i < n - 1; i++)
        for (int j = m - 2; j > 0; j--) {
          const int p = i * m + j;
          const float mean = (u[p - m - 1] + u[p - m] + u[p - m + 1] + u[p - 1] + u[p + 1] + u[p + m - 1] +
                              u[p + m] + u[p + m + 1]) / 8;
          u[p] += 0.9f * (mean - u[p]) + f[p];
        }
  })";
  const Compiled result = compile(nine, R"(time_tile("t", {3, 8}, {lanes = 8}))");
  EXPECT_THAT(result, RunsLikeSource());
  // Of the nine loads, only the one furthest ahead has had no forerunner.
  EXPECT_EQ(count_of(result, R"(floe_f32x8 u_\d_heir = \{0\})"), 8);
}

TEST(TimeTile, RunsSeveralDiagonalsInOneLoop) {
  const Compiled result = compile(kSeidel, R"(time_tile("t", {2, 16, 64}))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("i += 16"), Emits("stored_3 =")));
}

TEST(TimeTile, InheritsNothingThatAStoreHasOutdated) {
  EXPECT_THAT(compile(R"(void twice(int n, int m, double u[n][m]) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++) {
        u[i][j] = u[i][j - 1] + u[i][j + 1] - u[i - 1][j];
        u[i][j + 1] = 0.5 * u[i][j + 1] - u[i][j];
        if (j % 3 == 0) u[i][j] = 1;
      }
  })",
                      R"(skew("j", {i = 2}) vectorize("i"))"),
              RunsLikeSource());
  EXPECT_THAT(compile(R"(void twice(int n, int m, double u[n][m]) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++) {
        u[i][j] = 0.25 * (u[i][j - 1] + u[i][j + 1] - u[i - 1][j]);
        u[i][j + 1] = 0.5 * u[i][j + 1] - u[i][j];
      }
  })",
                      R"(skew("j", {i = 2}) vectorize("i"))"),
              AllOf(RunsLikeSource(), Emits("_heir")));
}

TEST(TimeTile, ComposesWithFusionPartialSumsAndVectors) {
  const Compiled result = compile(R"(void smooth(int steps, int n, int m, double u[2][n][m], double f[n][m]) {
    double mean[n][m];
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) {
          double sum = 0;
          for (int di = -1; di <= 1; di++)
            for (int dj = -1; dj <= 1; dj++) sum += u[t % 2][i + di][j + dj];
          mean[i][j] = sum / 9;
        }
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) u[(t + 1) % 2][i][j] = 0.5 * (mean[i][j] + f[i][j]);
    }
  })",
                                  R"(fuse("S0.i", "S3.i") fuse("S0.j", "S3.j") expand("mean", "j")
          time_tile("t", {3, 4, 32}) vectorize((partial_sums("S1"))))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("floe_await(team"), Emits("floe_shift_f64x4(sum"),
                            Emits("*u_0 = u[t % 2][i - 1],")));
  EXPECT_THAT(tiled_part(result), AllOf(Not(HasSubstr("mean[")), Not(HasSubstr("#pragma omp for"))));
}

TEST(TimeTile, StridesOverOneColourWithoutTestingIt) {
  const Compiled result = compile(R"(void red_black(int steps, int n, int m, double u[n][m]) {
    for (int t = 0; t < steps; t++)
      for (int colour = 0; colour < 2; colour++)
        for (int i = 1; i < n - 1; i++)
          for (int j = 1; j < m - 1; j++)
            if ((i + j) % 2 == colour) u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
  })",
                                  R"(time_tile("t", {3, 4, 16}))");
  EXPECT_THAT(result, RunsLikeSource());
  EXPECT_THAT(tiled_part(result), ContainsRegex("j \\+= 2\\)[ {]*\n *u[^ ]* = "));
}

TEST(TimeTile, PlacesBordersPointsScalarsAndReductions) {
  EXPECT_THAT(compile(kForced, R"(time_tile("t", {4, 3, 8}))"),
              AllOf(RunsLikeSource(), Emits("hot_partial")));
}

TEST(TimeTile, TakesNestsOfDifferentDepthsAndOrders) {
  EXPECT_THAT(
      compile(R"(void fields(int steps, int n, int m, float e[n][m], float h[n][m], const float *edge) {
    for (int t = 0; t < steps; t += 2) {
      for (int j = 0; j < m; j++) e[0][j] = edge[t];
      for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++) e[i][j] -= 0.5f * (h[i][j] - h[i - 1][j]);
      for (int x = 0; x < m - 2; x++)
        for (int y = 0; y < n - 1; y++) h[y][x] -= 0.25f * (e[y + 1][x] - e[y][x + 2]);
    }
  })",
              R"(time_tile("t", {3, 4, 8}))"),
      RunsLikeSource());
}

TEST(TimeTile, StaysOnOneThreadInsideAParallelLoop) {
  EXPECT_THAT(compile(R"(void batch(int count, int steps, int n, double u[count][2][n]) {
    for (int b = 0; b < count; b++)
      for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++) u[b][(t + 1) % 2][i] = 0.5 * (u[b][t % 2][i - 1] + u[b][t % 2][i + 1]);
  })",
                      R"(parallel("b") time_tile("t", {4, 8}))"),
              AllOf(Emits("omp parallel for"), Not(Emits("floe_await"))));
}

TEST(TimeTile, RefusesWhatNoSkewAllows) {
  EXPECT_THAT(compile(R"(void flip(int steps, int n, double a[n][n], double b[n][n]) {
    for (int t = 0; t < steps; t++) {
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) b[i][j] = a[j][i] + a[i][j];
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] = b[i][j];
    }
  })",
                      R"(time_tile("t", {4, 8}))"),
              IsRefusedWith({recipe_line(1), source_line(4), "no skew", "a[j][i]"}));
  EXPECT_THAT(compile(kSeidel, R"(time_tile("t", {4, 8}, {shape = "diamond"}))"),
              IsRefusedWith({"use the wavefront shape"}));
}

TEST(TimeTile, ChecksItsArguments) {
  EXPECT_THAT(compile(kJacobi, R"(time_tile("t", {4}))"), IsRefusedWith({"at least one size"}));
  EXPECT_THAT(compile(kJacobi, R"(time_tile("t", {4, 0}))"), IsRefusedWith({"a tile size"}));
  EXPECT_THAT(compile(kJacobi, R"(time_tile("t", {4, 4, 4, 4}))"), IsRefusedWith({"has 2 inside it"}));
  EXPECT_THAT(compile(kJacobi, R"(time_tile("t", {4, 4}, {shape = "diamonds"}))"),
              IsRefusedWith({"did you mean"}));
  EXPECT_THAT(compile(kJacobi, R"(time_tile("t", {4, 4}, {lanes = 3}))"), IsRefusedWith({"power of two"}));
}

TEST(TimeTile, KeepsSevenPointsInThreeDimensionsUnder300Lines) {
  const std::string stem = FLOE_SOURCE_DIR "/examples/jacobi3d/jacobi3d";
  const Compiled result = compile(read_file(stem + ".c"), read_file(stem + ".lua"));
  EXPECT_THAT(result, Emits("floe_await(team"));
  EXPECT_LE(std::ranges::count(result.code, '\n'), 300);
}

TEST(TimeTile, StartsNoThreadsAtSizesThatAnotherPieceTakes) {
  const std::string stem = FLOE_SOURCE_DIR "/examples/wave/wave";
  const Compiled result = compile(read_file(stem + ".c"), R"(
    local _, large = split("t", "nz + ny + nx <= 240")
    time_tile(large, {4, 2, 16}))");
  EXPECT_THAT(result, RunsLikeSource());
  EXPECT_EQ(count_of(result, R"(\} else \{\s+#pragma omp parallel)"), 1);
}

TEST(TimeTile, SaysHowToRewriteWhatItRefuses) {
  const auto with = [](const std::string& last) {
    return compile(R"(#include <string.h>
    double heat(int steps, int n, double *a, double *b) {
      double err = 0;
      for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i + 1];
        )" + last + "} return err; }",
                   R"(time_tile("t", {4, 8}))");
  };
  EXPECT_THAT(with("memcpy(a, b, n);"), IsRefusedWith({"write it as a loop"}));
  EXPECT_THAT(with("for (int i = 1; i < n - 1; i++) a[i] = err = 0.5 * err + b[i];"),
              IsRefusedWith({"each step needs all of the last for err"}));
}

TEST(TimeTile, KeepsItsBoundsShortAroundPointsAtRunTimePositions) {
  constexpr auto kShot = R"(void shot(int steps, int n, int m, int sy, int sx, int ry, const float w[steps],
                                       float trace[steps][m], float u[2][n][m]) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
          u[(t + 1) % 2][i][j] = 0.25f * (u[t % 2][i - 1][j] + u[t % 2][i + 1][j] + u[t % 2][i][j - 1] + u[t % 2][i][j + 1]);
      u[(t + 1) % 2][sy][sx] += w[t];
      for (int j = 0; j < m; j++) trace[t][j] = u[(t + 1) % 2][ry][j];
    }
  })";
  for (const std::string shape : {"wavefront", "diamond", "overlapped"}) {
    const Compiled result = compile(kShot, "time_tile('t', {4, 4, 8}, {shape = '" + shape + "'})");
    EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("S1 lies off the grid along j")));
    EXPECT_LE(std::ranges::count(result.code, '\n'), 200) << shape;
  }
}

TEST(TimeTile, TakesMemcpyAsTheCopyBack) {
  const auto tiled = [](const std::string& source) {
    return compile("#include <string.h>\n" + source, R"(time_tile("t", {4, 4, 8}) vectorize("S1.j"))");
  };
  EXPECT_THAT(tiled(R"(void rows(int steps, int n, int m, double a[n][m], double b[n][m]) {
    for (int t = 0; t < steps; t++) {
      memset(&b[0][0], 0, sizeof(double) * n * m);
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) b[i][j] += 0.3 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1]);
      memcpy(a, b, n * m * sizeof(double));
    }
  })"),
              AllOf(RunsLikeSource(), Emits("a[copy_1][copy_2] = b[copy_1][copy_2];")));
  EXPECT_THAT(tiled(R"(void flat(int steps, size_t w, size_t h, float *a, float *b) {
    for (int t = 0; t < steps; t++) {
      memcpy(b, a, w * h * sizeof *a);
      for (size_t i = 1; i + 1 < h; i++)
        for (size_t j = 1; j + 1 < w; j++) a[i * w + j] = 0.5f * (b[(i - 1) * w + j] + b[i * w + j + 1]);
    }
  })"),
              AllOf(RunsLikeSource(), Emits("floe_await(team")));
  EXPECT_THAT(tiled(R"(void inner(int steps, int n, int m, int a[n][m], int b[n][m]) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) memcpy(&b[i][1], &a[i][1], (m - 1) * sizeof(int));
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) a[i][j] = b[i - 1][j] ^ b[i][j + 1];
    }
  })"),
              AllOf(IsAccepted(), Emits("floe_await(team")));
}

TEST(TimeTile, ReadsTheSizeOfAVariableLengthArrayAsItsSides) {
  const auto with = [](const std::string& copy) {
    return R"(#include <string.h>
    void heat(int steps, int n, int m, double a[n][m]) {
      double b[n][m];
      for (int t = 0; t < steps; t++) {
        )" +
           copy + R"(
        for (int i = 1; i < n - 1; i++)
          for (int j = 1; j < m - 1; j++) a[i][j] = 0.3 * (b[i - 1][j] + b[i + 1][j] + b[i][j - 1]);
      }
    })";
  };
  for (const char* copy :
       {"memcpy(b, a, sizeof b);", "memcpy(b, a, n * sizeof *a);", "memcpy(b, a, sizeof(double[n][m]));",
        "for (int i = 0; i < n; i++) memcpy(b[i], a[i], sizeof a[i]);"})
    EXPECT_THAT(compile(with(copy), R"(time_tile("t", {4, 4, 8}))"),
                AllOf(Emits("floe_await(team"), RunsLikeSource()))
        << copy;
  const std::string versions = R"(time_tile(select(2, split("t", "n + m <= 30")), {4, 8}))";
  const std::string source = with("memcpy(b, a, sizeof b);");
  EXPECT_THAT(compile(source, versions), IsRefusedWith({"start the recipe with unflatten()"}));
  EXPECT_THAT(compile(source, "unflatten() " + versions), RunsLikeSource());
}

TEST(TimeTile, WritesSevenPointsInThreeHundredLines) {
  constexpr auto kJacobi =
      R"(#define SWEEP(to, from)                                                           \
    for (int z = 1; z < n - 1; z++)                                                                 \
      for (int y = 1; y < m - 1; y++)                                                               \
        for (int x = 1; x < p - 1; x++)                                                             \
          to[z][y][x] = 0.4 * from[z][y][x] + 0.1 * (from[z - 1][y][x] + from[z + 1][y][x] +        \
              from[z][y - 1][x] + from[z][y + 1][x] + from[z][y][x - 1] + from[z][y][x + 1]);
  void jacobi(int steps, int n, int m, int p, double a[n][m][p], double b[n][m][p]) {
    for (int t = 0; t < steps; t++) {
      SWEEP(b, a)
      SWEEP(a, b)
    }
  })";
  constexpr auto kRecipe = R"(time_tile("t", {6, 2, 32})
    for _, sweep in ipairs{"S0", "S1"} do register_tile({sweep .. ".z", sweep .. ".x"}, {2, 1}) end)";
  for (const char* cpu : {"avx2", "avx512"}) {
    const Compiled result = compile(kJacobi, kRecipe, {.cpu = cpu});
    EXPECT_THAT(result, Emits("floe_await(team"));
    EXPECT_LE(std::ranges::count(result.code, '\n'), 300) << cpu;
  }
}

}  // namespace
}  // namespace floe::test
