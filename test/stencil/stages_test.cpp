#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::Not;

/// Two stages, with `across` declared as given: among the parameters, before the region or in it.
std::string blur(const std::string& parameter, const std::string& before, const std::string& inside = "") {
  return "void blur(int n, int m, float in[n][m], float out[n][m]" + parameter + ") {\n" + before + R"(
#pragma scop
)" + inside +
         R"(
  for (int y = 0; y < n; y++)
    for (int x = 1; x < m - 1; x++)
      across[y][x] = in[y][x - 1] + in[y][x] + in[y][x + 1];
  for (int y = 1; y < n - 1; y++)
    for (int x = 2; x < m - 1; x++)
      out[y][x] = across[y - 1][x] + across[y][x] + across[y + 1][x];
#pragma endscop
})";
}

constexpr auto kAcross = "float across[n + 1][m + 1];";

constexpr auto kInTiles = R"(local yy, xx = tile({"S1.y", "S1.x"}, {4, 8})
                             compute_at("across", xx)
                             parallel(yy))";

constexpr auto kSliding = R"(local yy = tile("S1.y", 8)
                             local rows = compute_at("across", yy)
                             local y = slide(rows, "S1.y")
                             parallel(yy))";

TEST(ComputeAt, KeepsALocalStageInTheTile) {
  EXPECT_THAT(compile(blur("", kAcross), kInTiles), AllOf(RunsLikeSource(), Emits("[6][8];")));
  EXPECT_THAT(compile(blur("", "", kAcross), kInTiles), Emits("float across[6][8];"));
}

TEST(ComputeAt, WritesEveryCellOfTheCallersArray) {
  EXPECT_THAT(
      compile(blur(", float across[n][m]", ""), kInTiles + std::string(" print(statements()[1].name)")),
      AllOf(RunsLikeSource(), Emits("[6][8];"), Prints("S0_rest")));
}

TEST(ComputeAt, MovesAChainWithInnerLoopsAndScalars) {
  constexpr auto kChain = R"(void chain(int n, double w[3], double in[n], double edge[n], double out[n]) {
    double wide[n + 1];
    for (int i = 1; i < n - 1; i++) {
      double sum = 0;
      for (int k = 0; k < 3; k++) sum += w[k] * in[i + k - 1];
      edge[i] = sum;
    }
    for (int j = 1; j < n - 1; j++) wide[j] = edge[j - 1] - edge[j + 1];
    for (int l = 2; l < n - 2; l++) out[l] = wide[l - 1] * wide[l + 1];
  })";
  EXPECT_THAT(compile(kChain, R"(local ll = tile("l", 8) compute_at({"edge", "wide"}, ll) parallel(ll))"),
              AllOf(RunsLikeSource(), Emits("[12];"), Emits("[10];")));
  EXPECT_THAT(
      compile(kChain, R"(local ll = tile("l", 8) compute_at("j", ll) compute_at("S2", ll) parallel(ll))"),
      AllOf(Emits("[12];"), Emits("[10];")));
}

TEST(ComputeAt, ServesConsumersInSeveralNests) {
  constexpr auto kFork = R"(void fork_(int n, double in[n], double left[n], double right[n]) {
    double square[n + 1];
    for (int i = 0; i < n; i++) square[i] = in[i] * in[i];
    for (int j = 1; j < n; j++) left[j] = square[j] - square[j - 1];
    for (int k = 0; k < n - 2; k++) right[k] = square[k] + square[k + 2];
  })";
  EXPECT_THAT(compile(kFork, R"(for _, loop in ipairs{tile("j", 8), (tile("k", 8))} do
                                  compute_at("square", loop)
                                  parallel(loop)
                                end)"),
              AllOf(RunsLikeSource(), Emits("[9];"), Emits("[10];")));
}

TEST(ComputeAt, ReadsWhatOtherTilesOverwriteFromASnapshot) {
  constexpr auto kInPlace = R"(void smooth(int steps, int n, double a[n]) {
    double flux[n + 1];
    for (int t = 0; t < steps; t++) {
      for (int i = 0; i < n - 1; i++) flux[i] = a[i + 1] - a[i];
      for (int j = 1; j < n - 1; j++) a[j] += 0.25 * (flux[j] - flux[j - 1]);
    }
  })";
  EXPECT_THAT(compile(kInPlace, R"(local jj = tile("j", 8) compute_at("flux", jj) parallel(jj))"),
              AllOf(RunsLikeSource(), Emits("a_before["), Emits("[9];")));
}

TEST(ComputeAt, LeavesAFusedProducerWhereItIs) {
  EXPECT_THAT(compile(blur("", kAcross), R"(local yy = tile(slide("S0.y", "S1.y"), 8)
                                            compute_at("across", yy)
                                            parallel(yy)
                                            print(#loops()))"),
              AllOf(RunsLikeSource(), Emits("% 3]"), Prints("4")));
}

TEST(ComputeAt, KeepsWhatAConditionalProducerLeavesUnchanged) {
  constexpr auto kMasked = R"(void masked(int n, int mask[n], double level[n], double out[n]) {
    for (int i = 1; i < n - 1; i++)
      if (mask[i] > 0) level[i] += i;
    for (int j = 1; j < n - 1; j++) out[j] = level[j - 1] + level[j + 1];
  })";
  EXPECT_THAT(compile(kMasked, R"(local jj = tile("j", 8) compute_at("level", jj) parallel(jj))"),
              AllOf(RunsLikeSource(), Emits("level_before[")));
}

TEST(ComputeAt, RefusesWhatCannotBeRepeated) {
  constexpr auto kPrefix = R"(void prefix(int n, double in[n], double sum[n], double out[n]) {
    for (int i = 1; i < n; i++) sum[i] = sum[i - 1] + in[i];
    for (int j = 1; j < n; j++) out[j] = sum[j] * 2;
  })";
  EXPECT_THAT(compile(kPrefix, R"(compute_at("sum", tile("j", 8)))"),
              IsRefusedWith({source_line(2), "recurrence"}));
  EXPECT_THAT(compile(kPrefix, R"(compute_at("in", "j"))"),
              IsRefusedWith({"no statement of the region writes in"}));
  EXPECT_THAT(compile(kPrefix, R"(compute_at("out", "i"))"), IsRefusedWith({"loop i reads nothing"}));
}

TEST(Rolling, KeepsThreeRowsForEachThread) {
  EXPECT_THAT(compile(blur("", kAcross), kSliding + std::string(R"( vectorize("S0.x") vectorize("S1.x"))")),
              AllOf(RunsLikeSource(), Emits("% 3")));
}

TEST(Rolling, MakesRoomForAJammedStrip) {
  EXPECT_THAT(compile(blur("", kAcross), R"(unroll(slide("S0.y", "S1.y"), 3))"),
              AllOf(RunsLikeSource(), Emits("% 5")));
}

TEST(Rolling, LeavesTheCallersArrayAndSharedRowsAlone) {
  EXPECT_THAT(compile(blur(", float across[n][m]", ""), R"(slide("S0.y", "S1.y"))"),
              AllOf(IsAccepted(), Not(Emits("% 3"))));
  EXPECT_THAT(compile(blur("", kAcross), R"(parallel("S0.y") parallel("S1.y"))"),
              AllOf(IsAccepted(), Not(Emits("% 3"))));
}

constexpr auto kHistory = R"(void wave(int steps, int n, double first[n], double last[n]) {
  if (steps < 1) return;
  double u[steps + 1][n + 1];
  for (int i = 0; i < n; i++) u[0][i] = u[1][i] = first[i];
  for (int t = 1; t < steps; t++)
    for (int x = 0; x < n; x++)
      if (x == 0 || x == n - 1) u[t + 1][x] = 0;
      else u[t + 1][x] = 0.5 * (u[t][x - 1] + u[t][x + 1]) - u[t - 1][x];
  for (int j = 0; j < n; j++) last[j] = u[steps][j];
})";

TEST(Rolling, KeepsAWindowOfTimeLevels) {
  EXPECT_THAT(compile(kHistory, R"(parallel("x"))"), AllOf(RunsLikeSource(), Emits("% 3")));
}

TEST(Rolling, TakesTimeTilesOverAllLevels) {
  EXPECT_THAT(compile(kHistory, R"(time_tile("t", {4, 8}))"), RunsLikeSource());
}

TEST(Rolling, KeepsTheBarrierBeforeALevelIsUsedAgain) {
  const Compiled result = compile(R"(void levels(int steps, int n, double a[n], double out[steps][n]) {
    double u[steps][n];
    for (int t = 0; t < steps; t++) {
      for (int i = 0; i < n; i++) u[t][i] = a[i] * t;
      for (int i = 0; i < n; i++) out[t][i] = u[t][n - 1 - i];
    }
  })",
                                  R"(parallel("S0.i") parallel("S1.i"))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Not(Emits("nowait"))));
}

TEST(Slide, AsksForAScaleBetweenStagesOfDifferentRates) {
  constexpr auto kHalve = R"(void halve(int n, int m, const float in[2 * n][m], float out[n][m]) {
    float squares[2 * n][m];
    for (int y = 0; y < 2 * n; y++)
      for (int x = 0; x < m; x++) squares[y][x] = in[y][x] * in[y][x];
    for (int y = 0; y < n; y++)
      for (int x = 0; x < m; x++) out[y][x] = squares[2 * y][x] + squares[2 * y + 1][x];
  })";
  EXPECT_THAT(compile(kHalve, R"(slide("S0.y", "S1.y"))"),
              IsRefusedWith({"scale() it first", "would read squares["}));
  EXPECT_THAT(compile(kHalve, R"(scale("S1.y", 2) slide("S0.y", "S1.y"))"), RunsLikeSource());
}

TEST(ComputeAt, GivesLanesThatShareNoCellNoCommonLoop) {
  constexpr auto kPairs = R"(void pairs(int n, const double a[n + 1], double b[n]) {
    double squares[n + 1];
    for (int i = 0; i <= n; i++) squares[i] = a[i] * a[i];
    for (int j = 0; j < n; j++) b[j] = squares[j] + squares[j + 1];
  })";
  const Compiled result = compile(kPairs, R"(compute_at("squares", "j") vectorize("j"))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("floe_f64x4")));
  EXPECT_EQ(count_of(result, R"(for \(long i = j \+ 3; i (<= j \+ 1|< j \+ 2);)"), 0);
}

}  // namespace
}  // namespace floe::test
