#include "test/support/compiled.h"
#include "test/support/kernels.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr auto kSum = R"(double sum(int n, double x[n]) {
  double total = 0;
  for (int i = 0; i < n; i++)
    total += x[i];
  return total;
})";

constexpr auto kScratch = R"(void smooth(int n, int m, double A[n][m], double row[m]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) row[j] = A[i][j];
    for (int k = 1; k < m; k++) A[i][k] += row[k - 1];
  }
})";

TEST(Recipe, WithoutCommandsLeavesTheFileAsItIs) { EXPECT_EQ(compile(kProduct, "").code, kProduct); }

TEST(Permute, TakesAListOrArguments) {
  EXPECT_THAT(compile(kProduct, listing_loops(R"(permute{"k", "i", "j"})")), Prints("k i j"));
  EXPECT_THAT(compile(kProduct, listing_loops(R"(permute("k", "j"))")), Prints("i k j"));
}

TEST(Permute, RefusesToReadBeforeTheWriteAndSuggestsASkew) {
  EXPECT_THAT(
      compile(kSweep, "\npermute{'j', 'i'}"),
      IsRefusedWith({recipe_line(2), "kernel.c:4:7:", "permute would read A[1][1] before it is written",
                     "(i=1, j=1)", "(i=2, j=0)", "insert before line 2:\n  skew(\"j\", {i = 1})"}));
}

TEST(Permute, IsLegalAfterTheSuggestedSkew) {
  EXPECT_THAT(compile(kSweep, R"(local diag = skew("j", {i = 1}, "diag")
                                 permute{diag, "i"}
                                 parallel(diag))"),
              AllOf(RunsLikeSource(), Emits("#pragma omp parallel for")));
}

TEST(Tile, ReturnsItsControlLoops) {
  EXPECT_THAT(compile(kProduct, R"(print(tile({"i", "j"}, {8, 4})))"), Prints("ii\tjj"));
  EXPECT_THAT(compile(kProduct, listing_loops(R"(tile("k", 16 / 2, "block"))")), Prints("i j block k"));
}

TEST(Tile, WorksOnSeveralLevels) {
  EXPECT_THAT(compile(kProduct, listing_loops(R"(local ii = tile({"i", "j", "k"}, {16, 12, 8})
                                                 tile({"i", "j"}, {3, 4})
                                                 parallel(ii))")),
              AllOf(RunsLikeSource(), Prints("ii jj kk iii jjj i j k")));
}

TEST(Tile, SuggestsTheLeastSkewThatIsEnough) {
  constexpr auto kSteep = R"(void steep(int n, int m, double A[n][m]) {
    for (int t = 1; t < n; t++)
      for (int x = 0; x < m - 3; x++) A[t][x] += A[t - 1][x + 3];
  })";
  EXPECT_THAT(compile(kSteep, R"(tile({"t", "x"}, {4, 4}))"), IsRefusedWith({R"(skew("x", {t = 3}))"}));
}

TEST(Recounting, ShiftScaleAndReverseChangeTheTransform) {
  EXPECT_THAT(
      compile(kProduct, R"(shift("i", 2) scale("j", 3) reverse("j") skew("k", {i = 1, [loops()[2]] = 2})
                                   print(statements()[1].transform, loops()[2].is_descending))"),
      AllOf(RunsLikeSource(), Prints("{ S0[i, j, k] -> [(2 + i), (3j), (2 + i + 6j + k)] }\ttrue")));
}

TEST(Reverse, RefusesARecurrence) {
  EXPECT_THAT(compile(kSweep, R"(reverse("i"))"), IsRefusedWith({"reverse would read A[", source_line(4)}));
}

TEST(Remap, MakesNewLoops) {
  EXPECT_THAT(compile(kSweep, R"(print(remap({"i", "j"}, "{ [i, j] -> [i + j, i] }", {"wave", "row"})))"),
              AllOf(RunsLikeSource(), Prints("wave\trow")));
}

TEST(Remap, RefusesAMapThatMergesIterations) {
  EXPECT_THAT(compile(kSweep, R"(remap({"i", "j"}, "{ [i, j] -> [i + j] }"))"),
              IsRefusedWith({recipe_line(1), "the same place"}));
}

TEST(Fuse, SuggestsTheLeastShiftThatIsEnough) {
  EXPECT_THAT(compile(kPipeline, R"(fuse("S0.i", "S1.i"))"),
              IsRefusedWith({"fuse would read y[2]", source_line(3), source_line(5), R"(shift("S1.i", 2))"}));
  EXPECT_THAT(compile(kPipeline, listing_loops(R"(shift("S1.i", 2) fuse("S0.i", "S1.i"))")),
              AllOf(RunsLikeSource(), Prints("i")));
}

TEST(Distribute, ReturnsEachCopy) {
  constexpr auto kThree = R"(void three(int n, double x[n], double y[n], double A[n][n]) {
    for (int i = 0; i < n; i++) {
      x[i] = y[i] + 1;
      y[i] = 3 * x[i];
      for (int j = 0; j < n; j++) A[i][j] += y[i];
    }
  })";
  EXPECT_THAT(compile(kThree, listing_loops(R"(local _, second = distribute("i") reverse(second))")),
              AllOf(RunsLikeSource(), Prints("i i i j")));
  EXPECT_THAT(compile(kThree, listing_loops(R"(distribute("i", "j"))")), Prints("i i j"));
}

TEST(Pieces, OfPeelAndSplitCanBeTreatedApart) {
  EXPECT_THAT(compile(kSweep, listing_loops(R"(local rest, last = peel("j", -2)
                                               unroll(last, 2)
                                               local low, high = split(rest, "j < i")
                                               reverse(low) vectorize(high, 4))")),
              AllOf(RunsLikeSource(), Prints("i j j j")));
}

TEST(Unroll, OffersNotToJamWhereNothingElseHelps) {
  constexpr auto kMirror = R"(void mirror(int n, int m, double A[n][m]) {
    for (int i = 1; i < n; i++)
      for (int j = 0; j < m; j++) A[i][j] += A[i - 1][m - 1 - j];
  })";
  EXPECT_THAT(compile(kMirror, R"(unroll("i", 2))"),
              IsRefusedWith({"unrolled and jammed", R"(unroll("i", 2, {jam = false}))"}));
  EXPECT_THAT(compile(kMirror, R"(unroll("i", 2, {jam = false}))"), RunsLikeSource());
}

TEST(Vectorize, TakesItsWidthFromTheCpuUnlessTold) {
  constexpr auto kRecipe = R"(print(vectorize("j").lanes))";
  EXPECT_THAT(compile(kProduct, kRecipe, {.cpu = "neon"}), Prints("2"));
  EXPECT_THAT(compile(kProduct, kRecipe, {.cpu = "avx512"}), Prints("8"));
  EXPECT_THAT(compile(kProduct, R"(print(vectorize("j", 16).lanes))"), Prints("16"));
}

TEST(Vectorize, RefusesToReorderASumUntilThatIsPermitted) {
  EXPECT_THAT(compile(kSum, R"(vectorize("i"))"), IsRefusedWith({"total", "line 1:\n  reassociate()"}));
  EXPECT_THAT(compile(kSum, R"(reassociate() vectorize("i") parallel("i"))"), RunsLikeSource());
}

TEST(Parallel, PassesItsOptionsToOpenMp) {
  EXPECT_THAT(compile(kProduct, R"(parallel("i", {schedule = "dynamic", chunk = 4, collapse = 2}))"),
              AllOf(RunsLikeSource(), Emits("schedule(dynamic, 4)"), Emits("collapse(2)")));
}

TEST(Parallel, RefusesARace) {
  const Compiled result = compile(kSweep, R"(parallel("i"))");
  EXPECT_THAT(result, IsRefusedWith({"race for A[", "different threads"}));
  EXPECT_THAT(result.refusal, Not(HasSubstr("help:")));
}

TEST(Parallel, IsCheckedAgainByLaterCommands) {
  EXPECT_THAT(compile(kSweep, "parallel('j')\npermute{'j', 'i'}"), IsRefusedWith({recipe_line(2)}));
}

TEST(Expand, IsSuggestedForAScratchArray) {
  EXPECT_THAT(compile(kScratch, R"(parallel("i"))"), IsRefusedWith({R"(expand("row", "i"))"}));
  EXPECT_THAT(compile(kScratch, R"(expand("row", "i") parallel("i"))"), RunsLikeSource());
}

/// Copies a tile of B of 6 by 8 elements.
Compiled copy_of_tile(const std::string& options) {
  return compile(kProduct, "local _, jj = tile({'k', 'j'}, {6, 8})\ndatacopy('B', jj, " + options + ")");
}

TEST(Datacopy, HasShorthandForCommonLayouts) {
  EXPECT_THAT(copy_of_tile("nil"), Emits("double B_copy[6][8]"));
  EXPECT_THAT(copy_of_tile("{transpose = true}"), Emits("double B_copy[8][6]"));
  EXPECT_THAT(copy_of_tile("{order = {2, 1}, pad = 1}"), Emits("double B_copy[8][7]"));
  EXPECT_THAT(copy_of_tile("{panel = {2, 4}}"), Emits("double B_copy[2][6][4]"));
  EXPECT_THAT(copy_of_tile("{panel = {1, 2}}"), Emits("double B_copy[3][8][2]"));
  EXPECT_THAT(copy_of_tile("{layout = '{ [k, j] -> [j mod 2, k, floor(j / 2)] }'}"),
              Emits("double B_copy[2][6][4]"));
}

TEST(Datacopy, RefusesShorthandThatDoesNotFit) {
  EXPECT_THAT(copy_of_tile("{order = {1, 1}}"), IsRefusedWith({recipe_line(2), "dimensions 1 to 2"}));
  EXPECT_THAT(copy_of_tile("{panel = {3, 4}}"), IsRefusedWith({recipe_line(2), "{dimension, width}"}));
  EXPECT_THAT(copy_of_tile("{transpose = true, layout = ''}"), IsRefusedWith({"cannot be combined"}));
  EXPECT_THAT(copy_of_tile("{tranpose = true}"), IsRefusedWith({recipe_line(2), R"(mean "transpose")"}));
  EXPECT_THAT(compile(kProduct, R"(datacopy("b", "i", {transpose = true}))"), IsRefusedWith({R"(mean "B")"}));
}

TEST(Datacopy, CopiesReadAndWrittenArraysForEachThread) {
  EXPECT_THAT(compile(kProduct, R"(local ii, jj = tile({"i", "j"}, {5, 8})
                                   datacopy("B[k][j]", jj, {panel = {2, 4}, name = "panels"})
                                   local rows, columns = datacopy("C", jj, {transpose = true, pad = 1})
                                   unroll(columns, 2)
                                   parallel(ii))"),
              AllOf(RunsLikeSource(), Emits("panels"), Emits("C_copy")));
}

TEST(ScalarReplace, KeepsAJammedBlockInVariables) {
  EXPECT_THAT(
      compile(kProduct, R"(scalar_replace("C", "j") unroll("i", 2) vectorize("j") prefetch("B", "k", 8))"),
      AllOf(RunsLikeSource(), Emits("prefetch")));
}

TEST(Assume, RemovesRemaindersAndIsTestedOnEntry) {
  EXPECT_THAT(compile(kProduct, R"(assume("p % 4 = 0") unroll("k", 4))"),
              AllOf(RunsLikeSource(), Emits("p % 4 = 0 does not hold")));
  EXPECT_THAT(compile(kProduct, R"(assume("q > 0"))"), IsRefusedWith({recipe_line(1), "did you mean"}));
}

TEST(Param, IsTheFirstValueUnlessSet) {
  constexpr auto kRecipe = R"(print(param("size", {16, 32}), param("loop", {"i", "j"}), param("jam", true)))";
  EXPECT_THAT(compile(kProduct, kRecipe), Prints("16\ti\ttrue"));
  EXPECT_THAT(compile(kProduct, kRecipe, {.params = {{"size", "24"}, {"loop", "k"}, {"jam", "false"}}}),
              Prints("24\tk\tfalse"));
  EXPECT_THAT(compile(kProduct, kRecipe, {.params = {{"size", "big"}}}), IsRefusedWith({"size=big"}));
  EXPECT_THAT(compile(kProduct, kRecipe, {.params = {{"sise", "8"}}}), IsRefusedWith({R"(mean "size")"}));
}

}  // namespace
}  // namespace floe::test
