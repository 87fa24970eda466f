// Register tiles, alignment, streamed stores, strides and look-ups.
#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::Not;

constexpr auto kNamedLoad = R"(const floe_f64x4 \w+_v\d+ = (floe_held_f64x4\()?\*)";

constexpr auto kFlatStar = R"(void star(int n, int m, const double *w, const double *a, double *b) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < m - 1; j++) {
      const int p = i * m + j;
      b[p] = w[0] * a[p] + w[1] * (a[p - m] + a[p + m] + a[p - 1] + a[p + 1]);
    }
})";

TEST(RegisterTile, SharesRowsAcrossStoresAndHoistsWeights) {
  const Compiled result = compile(kFlatStar, R"(register_tile({"i", "j"}, {4, 1}))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("const double w_1 = w[1];"), Emits("floe_min(j_next, ")));
  // `p + m` in one copy is `p` in the next.
  EXPECT_EQ(count_of(result, kNamedLoad), 4);
  EXPECT_EQ(count_of(result, R"(= floe_held_f64x4\()"), 4);
}

TEST(RegisterTile, TellsTheTimeLevelsOfOneArrayApart) {
  constexpr auto kLevels = R"(void heat(int steps, int n, int m, double u[2][n][n][m]) {
    for (int t = 0; t < steps; t++)
      for (int k = 1; k < n - 1; k++)
        for (int i = 1; i < n - 1; i++)
          for (int j = 0; j < m; j++)
            u[(t + 1) % 2][k][i][j] = 0.2 * (u[t % 2][k - 1][i][j] + u[t % 2][k + 1][i][j] +
                u[t % 2][k][i][j] + u[t % 2][k][i - 1][j] + u[t % 2][k][i + 1][j]);
  })";
  const Compiled result = compile(kLevels, R"(register_tile({"k", "i", "j"}, {2, 2, 1}))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("double *u_0 = u[(t + 1) % 2][k][i], *u_1 = ")));
  EXPECT_EQ(count_of(result, kNamedLoad), 4 + 2 + 2);
}

TEST(RegisterTile, NeitherSharesNorRepeatsAnUpdateInPlace) {
  constexpr auto kInPlace = R"(void relax(int n, int m, double a[n][m]) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 0; j < m; j++)
        a[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j]) + 0.5 * a[1][j];
  })";
  const Compiled result = compile(kInPlace, R"(register_tile({"i", "j"}, {2, 1}))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Not(Emits("j_next"))));
  EXPECT_EQ(count_of(result, kNamedLoad), 0);
}

TEST(RegisterTile, DoesNotShareWhatAnAliasMayChange) {
  constexpr auto kAliases = R"(union cell { double real; long bits; };
  void mix(int n, union cell *c, double *out) {
    for (int i = 0; i < n - 1; i++) {
      out[i] = c[i].real + c[i + 1].real;
      c[i + 1].bits = 0;
    }
  })";
  EXPECT_THAT(compile(kAliases, R"(unroll("i", 2))"), AllOf(IsAccepted(), Not(Emits("real_v0"))));
}

TEST(RegisterTile, DoesNotShareWhatACallMayChange) {
  constexpr auto kCall = R"(void bump(double *p);
  void twice(int n, const double *a, double *b, double *c) {
    for (int i = 0; i < n; i++) {
      double t = a[i];
      b[i] = t * 3;
      bump(&t);
      c[i] = t * 3;
    }
  })";
  EXPECT_THAT(compile(kCall, ""), Emits("c[i] = t * 3;"));
}

TEST(RegisterTile, HoistsPointersAndGlobalsOnlyIfTheLoopRuns) {
  constexpr auto kRows = R"(struct grid { double dx; double **u; };
  int n, m;
  double rate;
  void step(const struct grid *g, double **v) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 0; j < m; j++)
        v[i][j] = rate * (g->u[i - 1][j] + g->u[i][j] + g->u[i + 1][j]) / (g->dx * g->dx);
  })";
  EXPECT_THAT(compile(kRows, R"(unroll("i", 2))"),
              AllOf(RunsLikeSource(), Emits("if (0 < m) {"), Emits("*u_0 = g->u[i - 1],"),
                    Emits(" = g->dx * g->dx;"), Emits("const double u_v0 = ")));
}

TEST(RegisterTile, FoldsWhatUnrollingMakesConstant) {
  constexpr auto kWeights = R"(#include <math.h>
  #include <stdlib.h>
  void smooth(int n, const float *a, float *b) {
    for (int i = 2; i < n - 2; i++) {
      float sum = 0;
      for (int d = -2; d <= 2; d++)
        sum += sqrtf(fabsf(a[i + d])) * (1.0f / (1 + abs(d))) + (d == 0 ? 0.1 : 2) * a[i];
      b[i] = sum;
    }
  })";
  EXPECT_THAT(compile(kWeights, R"(unroll("d", 5) unroll("i", 2))"),
              AllOf(RunsLikeSource(), Emits("0.33333334f"), Emits("const float common1 = sqrtf(")));
}

TEST(RegisterTile, AsksForOneSizeForEachLoop) {
  EXPECT_THAT(compile(kFlatStar, R"(register_tile({"i", "j"}, {4}))"),
              IsRefusedWith({recipe_line(1), "one size for each loop"}));
}

TEST(Align, OverlapsTheEndsOrPeelsThem) {
  EXPECT_THAT(
      compile(kFlatStar, R"(register_tile({"j"}, {2}) align("a", "j"))"),
      AllOf(RunsLikeSource(), Emits("floe_lanes_past(&a[i * m + 1], 4)"), Emits("floe_max(j_next, 1)")));
  constexpr auto kUpdate = R"(void scale(int n, float **x) {
    for (int i = 0; i < 3; i++)
      for (int j = 1; j < n; j++) x[i][j] *= 3;
  })";
  EXPECT_THAT(compile(kUpdate, R"(vectorize("j") align("x", "j"))"),
              AllOf(RunsLikeSource(), Emits("for (long j = 1; j < j_aligned; j++)")));
}

TEST(Stream, StoresWholeLinesWhateverTheRowsAlignments) {
  constexpr auto kOutputs = R"(
  void split(int n, int m, double a[n][m], double b[n][m], double c[n][m + 1], double back[n][m],
             float small[n][m]) {
    for (int i = 0; i < n; i++)
      for (int j = 1; j < m; j++) {
        b[i][j] = a[i][j] - a[i][j - 1];
        c[i][j + 1] = a[i][j] * 3;
        back[i][m - j] = a[i][j];
        small[i][j] = a[i][j];
      }
  })";
  const Compiled result = compile(kOutputs, R"(
    register_tile({"i", "j"}, {2, 1})
    parallel("i")
    for _, array in ipairs{"b", "c", "back", "small"} do stream(array, "j", {always = true}) end)");
  EXPECT_THAT(result, AllOf(RunsLikeSource(),
                            Emits("floe_stream2_f64x4(1, &b_0[j], j_next - j_first, b_part0, b_part1);")));
  // Once for each pair of rows, and once for the odd row.
  EXPECT_EQ(count_of(result, R"(floe_fence\(\);)"), 2);
}

TEST(Stream, FencesOnceForEachThreadsShareOfOneLoop) {
  constexpr auto kLine = R"(void twice(int n, const float *a, float *b) {
    for (int i = 0; i < n; i++) b[i] = 2 * a[i];
  })";
  const Compiled result = compile(kLine, R"(stream("b", "i", {always = true}) parallel("i") vectorize("i"))");
  EXPECT_THAT(result,
              AllOf(RunsLikeSource(), Emits("#pragma omp for nowait"), Emits("floe_stream2_f32x8(1, ")));
  EXPECT_EQ(count_of(result, R"(\}\s+floe_fence\(\);\s+\})"), 1);
}

TEST(Stream, FencesBeforeAThreadReportsItsProgress) {
  constexpr auto kSweeps = R"(void heat(int steps, int n, int m, double u[2][n][m]) {
    for (int t = 0; t < steps; t++)
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
          u[(t + 1) % 2][i][j] = 0.5 * (u[t % 2][i - 1][j] + u[t % 2][i + 1][j + 1]);
  })";
  const Compiled result =
      compile(kSweeps, R"(time_tile("t", {4, 8, 64}) vectorize("j") stream("u", "j", {always = true}))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("floe_stream2_f64x4(1, ")));
  EXPECT_LT(result.code.rfind("floe_fence();"), result.code.rfind("floe_reach("));
}

TEST(Stream, WaitsForLargeGridsAndPrefetchesOnlyTheLeadingRow) {
  const Compiled result = compile(kFlatStar, R"(vectorize("j") stream("b") prefetch("a", "j", 64))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("if (floe_exceeds(16.0 * "),
                            Emits("floe_prefetch(a, i * m + j + m + 64, 0);")));
  // The version for small grids has none of the three.
  for (const char* call : {R"(floe_prefetch\(a,)", R"(floe_stream2_f64x4\(1,)", R"(floe_fence\(\);)"})
    EXPECT_EQ(count_of(result, call), 1) << call;
}

TEST(Stream, LeavesAloneWhatTheLoopReadsAgain) {
  constexpr auto kReused = R"(void both(int n, const double *a, double *b, double *c) {
    for (int i = 0; i < n; i++) {
      b[i] = a[i];
      c[i] += b[i];
    }
  })";
  EXPECT_THAT(compile(kReused, R"(vectorize("i") stream("b"))"),
              AllOf(IsAccepted(), Not(Emits("floe_stream"))));
  EXPECT_THAT(compile(kReused, R"(stream("c"))"),
              IsRefusedWith({recipe_line(1), "without reading it first"}));
}

TEST(Strides, SpanOnlyCellsThatNoOtherThreadWrites) {
  constexpr auto kRedBlack = R"(void red_black(int n, int m, const float f[n][m], float u[n][m]) {
    for (int colour = 0; colour < 2; colour++)
      for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
          if ((i + j + colour) % 2 == 0)
            u[i][j] = 0.25f * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - f[i][j]);
  })";
  const Compiled result = compile(kRedBlack, R"(parallel("i") vectorize("j"))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("floe_every_other_f32x8(&f_0[j])")));
  // The neighbouring rows' cells of this colour belong to other threads.
  EXPECT_EQ(count_of(result, R"(floe_every_other_f32x8\(&u_)"), 2);
}

TEST(LookUps, ComputeTheirSubscriptsInVectors) {
  constexpr auto kTables = R"(
  const float table[512] = {[200] = 1, [256] = 2, [300] = 3};
  const double wide[256] = {4, 5, [99] = 6};
  void map(int n, const unsigned char *restrict a, float *restrict b) {
    for (int i = 0; i < n - 1; i++) b[i] = table[256 + a[i + 1] - a[i]] + wide[a[i]];
  })";
  EXPECT_THAT(compile(kTables, R"(vectorize("i", 8))"),
              AllOf(RunsLikeSource(), Emits("floe_gather_f32x8(table,"), Emits("floe_gather_f64x8(wide, ")));
}

TEST(LookUps, PermuteATableThatSurelyExists) {
  const std::string body = R"(, const unsigned char *restrict a, float *restrict b) {
    for (int i = 0; i < n; i++) b[i] = t[a[i]];
  })";
  const auto with_table = [&](const std::string& table) {
    return compile("void map(int n, " + table + body, R"(vectorize("i"))", {.cpu = "avx512"});
  };
  EXPECT_THAT(with_table("const float t[static 256]"),
              AllOf(RunsLikeSource(), Emits("floe_look_up256_f32x16(t, ")));
  // The subscripts go beyond what is promised.
  EXPECT_THAT(with_table("const float t[static 40]"),
              AllOf(RunsLikeSource(), Emits("floe_look_up40_f32x16(t, ")));
  EXPECT_THAT(with_table("const float t[256]"), AllOf(IsAccepted(), Not(Emits("floe_look_up"))));
  EXPECT_THAT(compile(R"(const double t[19] = {1, 2, [9] = 3, [17] = 4, 5};
    void map(int n, const unsigned char *restrict a, double *restrict b) {
      for (int i = 0; i < n; i++) b[i] = t[a[i] % 19];
    })",
                      R"(vectorize("i"))", {.cpu = "avx512"}),
              AllOf(RunsLikeSource(), Emits("floe_look_up19_f64x8(t, ")));
}

TEST(WideVectors, LoadEachRowOnce) {
  constexpr auto kTaps = R"(void taps(int n, int m, float **a, float b[n][m]) {
    for (int i = 0; i < n - 1; i++)
      for (int j = 0; j < m - 60; j++)
        b[i][j] = a[i][j] + a[i][j + 3] * a[i][j + 17] - a[i][j + 20] + a[i + 1][j] + a[i + 1][j + 60];
  })";
  // The other row's two loads have cells between them that neither reads.
  const Compiled single = compile(kTaps, R"(vectorize("j"))", {.cpu = "avx512"});
  EXPECT_THAT(single, AllOf(RunsLikeSource(), Emits("a_0_back2 = a_0_back1;"), Not(Emits("a_1_back"))));
  EXPECT_EQ(count_of(single, R"(&a_0\[j[ \]])"), 1);
  EXPECT_THAT(compile(kTaps, R"(register_tile({"i", "j"}, {2, 2}) align("b", "j"))", {.cpu = "avx512"}),
              AllOf(RunsLikeSource(), Emits("a_0_now1")));
  EXPECT_THAT(compile(kTaps, R"(vectorize("j"))"), AllOf(IsAccepted(), Not(Emits("_back"))));
}

TEST(WideVectors, LoadAnewWhatTheLoopOverwrites) {
  EXPECT_THAT(compile(R"(void ahead(int n, double a[n]) {
    for (int i = 8; i < n - 2; i++) a[i] = a[i - 8] + a[i] + a[i + 2];
  })",
                      R"(vectorize("i"))", {.cpu = "avx512"}),
              AllOf(RunsLikeSource(), Not(Emits("_back"))));
}

TEST(Printing, WrapsLongStatements) {
  const Compiled result = compile(kFlatStar, R"(register_tile({"i", "j"}, {2, 2}))");
  EXPECT_EQ(count_of(result, R"(\n [^\n]{110})"), 0) << result;
}

TEST(SharedValues, TellOneAddressApartByItsType) {
  EXPECT_THAT(compile(R"(struct first { float v, pad; };
    struct second { float pad, v; };
    void both(int n, const float in[2 * n], float *restrict out) {
      for (int i = 0; i < n; i++)
        out[i] = ((const struct first *)in)[i].v * 3 - ((const struct second *)in)[i].v * 3;
    })",
                      R"(unroll("i", 2))"),
              AllOf(RunsLikeSource(), Emits("struct second *)in")));
  EXPECT_THAT(compile(R"(void both(int n, const float in[64 * n], float *restrict out) {
      for (int i = 0; i < n; i++)
        out[i] = ((const float (*)[n > 4 ? 4 : 3])in)[i][1] * 3 - ((const float (*)[n > 4 ? 6 : 5])in)[i][1] * 3;
    })",
                      R"(unroll("i", 2))"),
              RunsLikeSource());
}

TEST(WideVectors, ForgetATableWhosePointerMoves) {
  EXPECT_THAT(
      compile(
          R"(void map(int n, const float t[static 256], const unsigned char *restrict a, float *restrict b) {
      t += 200;
      for (int i = 0; i < n; i++) b[i] = t[a[i] % 32];
    })",
          R"(vectorize("i"))", {.cpu = "avx512"}),
      AllOf(IsAccepted(), Not(Emits("floe_look_up"))));
}

TEST(RegisterTile, UnrollsNestedTapLoopsInEitherOrder) {
  constexpr auto kTaps =
      R"(void taps(int n, int m, const float w[3][3], const float in[n][m], float out[n][m]) {
    for (int y = 0; y < n - 2; y++)
      for (int x = 0; x < m - 2; x++) {
        float s = 0;
        for (int dy = 0; dy < 3; dy++)
          for (int dx = 0; dx < 3; dx++) s += w[dy][dx] * in[y + dy][x + dx];
        out[y][x] = s;
      }
  })";
  EXPECT_THAT(compile(kTaps, R"(unroll("dx", 3) unroll("dy", 3) vectorize("x"))"),
              AllOf(RunsLikeSource(), Emits("w[2][2]")));
}

TEST(Stream, TakesItsOptionsWithoutALoopAndLeavesAStagesBufferAlone) {
  constexpr auto kFlux = R"(void flux(int n, int m, const double u[n][m], double f[n][m], double out[n][m]) {
    for (int y = 1; y < n; y++)
      for (int x = 0; x < m; x++) f[y][x] = u[y][x] + u[y - 1][x];
    for (int y = 1; y < n - 1; y++)
      for (int x = 0; x < m; x++) out[y][x] = f[y + 1][x] - f[y][x];
  })";
  EXPECT_THAT(compile(kFlux, R"(vectorize("S1.x") stream("out", {always = true}))"),
              AllOf(Emits("floe_stream"), testing::Not(Emits("floe_exceeds")), RunsLikeSource()));
  EXPECT_THAT(compile(kFlux, R"(compute_at("f", tile("S1.y", 4)) stream("f"))"), RunsLikeSource());
}

TEST(LookUps, TakeAStringAsTheirTable) {
  constexpr auto kDigits = R"(void digits(int n, const unsigned char *in, char *out) {
    for (int i = 0; i < n; i++) out[i] = "0123456789abcdef"[in[i] & 15];
  })";
  EXPECT_THAT(compile(kDigits, R"(vectorize("i") parallel("i"))"), RunsLikeSource());
}

}  // namespace
}  // namespace floe::test
