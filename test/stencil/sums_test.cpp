// Recognising stencils, partial_sums, and the registers that rotate under it.
#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr auto kBox = R"(#include <stdlib.h>
void box(int n, int m, const double w[4][4], const double in[n][m], double out[n][m]) {
  for (int y = 3; y < n - 3; y++)
    for (int x = 3; x < m - 3; x++) {
      double sum = 0;
      for (int dy = -3; dy <= 3; dy++)
        for (int dx = -3; dx <= 3; dx++) sum += w[abs(dy)][abs(dx)] * in[y + dy][x + dx];
      out[y][x] = sum;
    }
})";

constexpr auto kSobel = R"(#include <stdlib.h>
void sobel(int n, int m, const unsigned char in[n][m], short out[n][m]) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < m - 1; x++) {
      int a = in[y - 1][x - 1], c = in[y - 1][x + 1], g = in[y + 1][x - 1], i = in[y + 1][x + 1];
      int across = c + 2 * in[y][x + 1] + i - a - 2 * in[y][x - 1] - g;
      int down = g + (in[y + 1][x] << 1) + i - (a + 2 * in[y - 1][x] + c);
      out[y][x] = abs(across) + abs(down);
    }
})";

constexpr auto kStar =
    R"(void star(int n, const double c[3], const double u[n][n][n], const double k[n][n][n], double v[n][n][n]) {
  for (int z = 2; z < n - 2; z++)
    for (int y = 2; y < n - 2; y++)
      for (int x = 2; x < n - 2; x++) {
        double s = c[0] * u[z][y][x];
        for (int r = 1; r <= 2; r++)
          s += c[r] * u[z][y][x - r] + c[r] * u[z][y][x + r] + c[r] * (u[z][y - r][x] + u[z][y + r][x]) +
               (u[z - r][y][x] + u[z + r][y][x]) * c[r];
        v[z][y][x] = k[z][y][x] * s - v[z][y][x];
      }
})";

constexpr auto kSteps = R"(void steps(int T, int n, int m, double u[2][n][m]) {
  for (int t = 0; t < T; t++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < m - 1; x++) {
        double s = 0;
        for (int dy = -1; dy <= 1; dy++)
          for (int dx = -1; dx <= 1; dx++) s += u[t % 2][y + dy][x + dx];
        u[(t + 1) % 2][y][x] = s / 9;
      }
})";

constexpr auto kClamped = R"(#define CLAMP(v, n) ((v) < 0 ? 0 : (v) > (n) - 1 ? (n) - 1 : (v))
void blur(int n, int m, const float in[n][m], float out[n][m]) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++) {
      float s = 0;
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) s += in[CLAMP(y + dy, n)][CLAMP(x + dx, m)];
      out[y][x] = s / 9;
    }
})";

constexpr auto kTwoStages =
    R"(void stages(int n, int m, const double a[n][m], double b[n][m], double c[n][m]) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++) b[y][x] = a[y][x] * a[y][x];
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < m - 1; x++)
      c[y][x] = b[y - 1][x - 1] + b[y - 1][x] + b[y - 1][x + 1] + b[y + 1][x - 1] + b[y + 1][x] + b[y + 1][x + 1];
})";

const std::string kDescribe = R"(local function describe(f)
  print(f.array, f.shape, f.points, table.concat(f.radius, ","), f.coefficients, table.concat(f.symmetry, ","))
end
)";

/// How often the code has the text, within the body of the first loop that shuffles.
int count_in_main_loop(const Compiled& compiled, const std::string& text) {
  const std::string& code = compiled.code;
  const std::size_t start = code.rfind("for (", code.find("floe_shift_f64x4(sums"));
  const std::string loop = code.substr(start, code.find('}', start) - start);
  int count = 0;
  for (std::size_t at = loop.find(text); at != std::string::npos; at = loop.find(text, at + 1)) ++count;
  return count;
}

TEST(Recognition, SeesThroughLoopsOverATable) {
  for (const std::string name : {"S0", "S1", "S2"})
    EXPECT_THAT(compile(kBox, kDescribe + "describe(stencil('" + name + "'))"),
                Prints("in\tbox\t49\t3,3\tinvariant\tsymmetric,symmetric"));
  EXPECT_THAT(compile(kBox, "local s = stencil('S1') print(s.offsets[2][1], s.offsets[2][2], s.weights[2])"),
              Prints("-3\t-2\tw[3][2]"));
}

TEST(Recognition, TellsSymmetryAndKindsOfCoefficient) {
  EXPECT_THAT(compile(kSobel, kDescribe + "describe(stencil('S4')) describe(stencil('S6'))"),
              Prints("in\tother\t6\t1,1\tconstant\tsymmetric,antisymmetric\n"
                     "in\tother\t8\t1,1\tnonlinear\tsymmetric,symmetric"));
  EXPECT_THAT(compile(kStar, kDescribe + "describe(stencil('S2')) print(#stencil('S2').fields)"),
              Prints("u\tstar\t13\t2,2,2\tvarying\tsymmetric,symmetric,symmetric\n3"));
  EXPECT_THAT(compile(kTwoStages, "print(stencil('S0'))"), Prints("nil"));
}

TEST(Recognition, ShowsTheInteriorOfClampedAndTimedStencilsOnce) {
  const std::string line = "box of 9 points; radius (y: 1, x: 1); constant coefficients; symmetric in y, x";
  for (const char* source : {kClamped, kSteps}) {
    const std::string shown = compile(source, "show()").printed;
    EXPECT_THAT(shown, HasSubstr(line));
    EXPECT_EQ(shown.find(line), shown.rfind(line));
  }
}

TEST(PartialSums, LoadsEachRowOnceAndKeepsTheSumsInRegisters) {
  const Compiled result = compile(kBox, R"(partial_sums("S0") vectorize("x") parallel("y"))");
  ASSERT_THAT(result, RunsLikeSource());
  EXPECT_EQ(count_in_main_loop(result, "(floe_f64x4 *)"), 7 + 1);
  EXPECT_EQ(count_in_main_loop(result, " * "), 4 * 4);
  EXPECT_EQ(count_in_main_loop(result, "floe_shift_f"), 3);
}

TEST(PartialSums, RotatesInUnrolledAndJammedTiles) {
  const Compiled result = compile(
      kSteps,
      R"(tile({"y", "x"}, {4, 16}) unroll("y", 2) partial_sums("S2") vectorize("x", 2) unroll("x", 2))");
  EXPECT_THAT(result, AllOf(Emits("floe_shift_f"), RunsLikeSource()));
}

TEST(PartialSums, HandsSumsFromTileToTileWhenTiledAfterwards) {
  EXPECT_THAT(compile(kBox, R"(partial_sums("S1") tile({"y", "x"}, {3, 20}) vectorize("x", 2))"),
              AllOf(Emits("floe_shift_f"), RunsLikeSource()));
}

TEST(PartialSums, FillsLineBuffersInALoopOfTheSameName) {
  const Compiled result = compile(kBox, R"(partial_sums("S1", {form = "buffers"}) vectorize("S1.x")
    for _, loop in ipairs(loops("y")) do print(loop.name, loop.lanes, is_parallel(loop)) end)");
  EXPECT_THAT(result, AllOf(Prints("x\t4\ttrue\nx\t4\ttrue"), Not(Emits("shufflevector")), RunsLikeSource()));
}

TEST(PartialSums, UsesBuffersWhereThreadsShareTheRow) {
  EXPECT_THAT(
      compile(kBox, R"(parallel("x") partial_sums("S1") print(#loops("y"), loops("y")[1].is_threaded))"),
      Prints("2\ttrue"));
}

TEST(PartialSums, AddsIntegersExactlyThroughSharedTemporaries) {
  const Compiled result = compile(kSobel, R"(partial_sums("S4") partial_sums("S5") vectorize("x"))");
  EXPECT_THAT(result, AllOf(Emits("floe_shift_u32x8(sums"), RunsLikeSource()));
}

TEST(PartialSums, TakesGeneralWeightsAndRowPointersBackwards) {
  constexpr auto kGeneral = R"(void general(int n, int m, const float w[3][5], float **in, float **out) {
    int y, x, j, i;
    for (y = 0; y < n - 2; y++)
      for (x = m - 5; x >= 0; x--) {
        out[y][x] = 0;
        for (j = y; j < y + 3; j++)
          for (i = x; i < x + 5; i++) out[y][x] += w[j - y][i - x] * in[j][i];
      }
  })";
  const Compiled result =
      compile(kGeneral, R"(partial_sums("S1") vectorize("x") print(#accesses("S1_sums"), #loops()))");
  EXPECT_THAT(result, AllOf(Prints("26\t2"), RunsLikeSource()));
}

TEST(PartialSums, FormsOneColumnForSeparableWeightsAndWritesOutTheirNorm) {
  constexpr auto kGauss = R"(void gauss(int n, int m, const double *g, const double *in, double *out) {
    for (int y = 0; y + 2 < n; y++)
      for (int x = 0; x + 2 < m; x++) {
        double sum = 0, norm = 0;
        for (int j = 0; j < 3; j++)
          for (int i = 0; i < 3; i++) {
            const double weight = g[j] * g[i];
            sum += weight * in[(y + j) * m + x + i];
            norm += 1 + weight * weight;
          }
        out[y * m + x] = sum / norm;
      }
  })";
  const Compiled result = compile(kGauss, R"(partial_sums("S3") vectorize("x"))");
  EXPECT_THAT(result, AllOf(Emits("sums_now"), RunsLikeSource()));
}

TEST(PartialSums, FactorsAStarWithoutTouchingItsCorners) {
  const Compiled result =
      compile(kStar, R"(partial_sums("S1") print(#statements(), #accesses("S1"), is_parallel("x"))
    print(select(2, statements()[1].text:gsub("%*", "")))
    vectorize("x"))");
  EXPECT_THAT(result, AllOf(Prints("2\t17\ttrue\n3"), RunsLikeSource()));
}

TEST(PartialSums, ComposesWithTimeTilesInBothOrders) {
  for (const char* recipe : {R"(time_tile("t", {3, 8}) partial_sums("S1") vectorize("x"))",
                             R"(partial_sums("S1") time_tile("t", {3, 8}) vectorize("x"))"})
    EXPECT_THAT(compile(kSteps, recipe), AllOf(Emits("floe_shift_f"), Emits("floe_await"), RunsLikeSource()));
}

TEST(PartialSums, ComposesWithOverlappedTilesInBothOrders) {
  const std::string tiles = R"( time_tile("t", {2, 8, 16}, {shape = "overlapped"}) )";
  const std::string sums = R"( partial_sums("S1") )";
  for (const std::string& recipe : {tiles + sums, sums + tiles})
    EXPECT_THAT(compile(kSteps, recipe + R"(vectorize("S1.x"))"),
                AllOf(Emits("floe_shift_f"), RunsLikeSource()));
}

TEST(PartialSums, LeavesBordersAloneAndFollowsClamps) {
  const Compiled split = compile(kClamped, R"(split_boundary() print(#{partial_sums("S1")}) vectorize("x"))");
  EXPECT_THAT(split, AllOf(Prints("2"), Emits("floe_shift_f"), RunsLikeSource()));
  EXPECT_THAT(compile(kClamped, R"(partial_sums("S1") split_boundary() vectorize("x"))"),
              AllOf(Emits("floe_shift_f"), RunsLikeSource()));
}

TEST(PartialSums, ReadsWhatAFusedStageHasJustWritten) {
  const std::string fused = R"(shift("S1.y", 1) shift("S1.x", 1) fuse("S0.y", "S1.y") fuse("S0.x", "S1.x") )";
  EXPECT_THAT(compile(kTwoStages, fused + R"(partial_sums("S1") vectorize("x"))"),
              AllOf(Emits("floe_shift_f"), RunsLikeSource()));
  EXPECT_THAT(compile(kTwoStages, fused + R"(partial_sums("S1", {form = "buffers"}))"),
              IsRefusedWith({"partial_sums would read b[", source_line(3), source_line(6)}));
}

TEST(PartialSums, RefusesToSumWhatTheRowOverwrites) {
  constexpr auto kInPlace = R"(void relax(int n, int m, double a[n][m]) {
    for (int y = 1; y < n; y++)
      for (int x = 1; x < m - 1; x++)
        a[y][x] = (a[y][x - 1] + a[y][x + 1] + a[y - 1][x - 1] + a[y - 1][x + 1]) / 4;
  })";
  EXPECT_THAT(compile(kInPlace, R"(partial_sums("S0"))"),
              IsRefusedWith(
                  {recipe_line(1), source_line(4), "would read a[1][1] before it is written", "(y=1, x=2)"}));
}

TEST(PartialSums, RefusesWhatIsNoStencil) {
  constexpr auto kCutShort = R"(void mean(int n, const double in[n], double out[n]) {
    for (int x = 0; x < n; x++) {
      out[x] = 0;
      for (int d = -2; d <= 2; d++)
        if (x + d >= 0 && x + d < n) out[x] += in[x + d];
    }
  })";
  EXPECT_THAT(compile(kCutShort, R"(partial_sums("S1"))"),
              IsRefusedWith({source_line(5), "split_boundary()"}));
  EXPECT_THAT(compile(kTwoStages, R"(partial_sums("S0"))"), IsRefusedWith({"S0 has no sum", source_line(3)}));
  EXPECT_THAT(compile(kBox, R"(partial_sums(loops()[1]))"), IsRefusedWith({"is not a statement"}));
  EXPECT_THAT(compile(kBox, R"(partial_sums("S1", {form = "buffer"}))"), IsRefusedWith({"buffers"}));
}

TEST(PartialSums, PermitsNoOtherReordering) {
  constexpr auto kTotal = R"(double total(int n, const double a[n][n]) {
    double s = 0;
    for (int y = 1; y < n; y++)
      for (int x = 1; x < n; x++) s += fabs(a[y][x] + a[y - 1][x] - a[y][x - 1] - a[y - 1][x - 1]);
    return s;
  })";
  const std::string source = std::string("#include <math.h>\n") + kTotal;
  EXPECT_THAT(compile(source, R"(partial_sums("S0") parallel("y"))"), IsRefusedWith({"race for s"}));
  EXPECT_THAT(compile(source, R"(partial_sums("S0") reassociate() parallel("y"))"), IsAccepted());
}

TEST(PartialSums, ReadsTheWeightsOfAConstantTable) {
  constexpr auto kBinomial = R"(static const double w[3][3] = {{1, 2, 1}, {-2, -4, -2}, [2] = {1, 2, 1}};
  void smooth(int n, int m, const double in[n][m], double out[n][m]) {
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < m - 1; x++) {
        double s = 0;
        for (int dy = 0; dy < 3; dy++)
          for (int dx = 0; dx < 3; dx++) s += w[dy][dx] * in[y + dy - 1][x + dx - 1];
        out[y][x] = s;
      }
  })";
  EXPECT_THAT(
      compile(kBinomial, R"(local found = stencil("S1") print(found.coefficients, found.symmetry[2]))"),
      Prints("constant\tsymmetric"));
  EXPECT_THAT(compile(kBinomial, R"(partial_sums("S1") vectorize("x"))"), RunsLikeSource());
}

TEST(PartialSums, TruncatesNegativeTermsAsTheSourceDoes) {
  EXPECT_THAT(compile(R"(void rounded(int n, int m, float in[n][m], const short k[n][m], int out[n][m]) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) in[i][j] = 3.5f * (i - 2 * j);
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < m - 1; x++) {
        int s = 0;
        for (int dy = -1; dy <= 1; dy++)
          for (int dx = -1; dx <= 1; dx++) s += (int)in[y + dy][x + dx] + k[y + dy][x + dx];
        out[y][x] = s;
      }
  })",
                      R"(partial_sums("S2") vectorize("x"))", {.cpu = "avx512"}),
              RunsLikeSource());
}

TEST(PartialSums, LeavesItsRowOutOfACollapse) {
  EXPECT_THAT(compile(kBox, R"(parallel("y", {collapse = 2}) partial_sums("S1"))"),
              AllOf(RunsLikeSource(), Emits("omp parallel for"), Not(Emits("collapse"))));
}

/// A 3 x 3 filter that adds up `term` in an accumulator of that type.
std::string filter(const std::string& before, const std::string& accumulator, const std::string& term,
                   const std::string& result = "s") {
  return "#include <stdlib.h>\nvoid filter(int n, int m, const unsigned char in[n][m], long out[n][m]) {\n" +
         before + "\nfor (int y = 1; y < n - 1; y++) for (int x = 1; x < m - 1; x++) {\n" + accumulator +
         " s = 100;\nfor (int j = -1; j <= 1; j++) for (int i = -1; i <= 1; i++) s += " + term +
         ";\nout[y][x] = " + result + ";\n}}";
}

const std::string kShare = R"(partial_sums("S1") vectorize("x"))";

TEST(PartialSums, SharesSumsThatWrapInANarrowAccumulator) {
  for (const char* type : {"unsigned char", "signed char", "unsigned short", "short"})
    EXPECT_THAT(compile(filter("", type, "(300 - 7 * abs(j)) * in[y + j][x + i]"), kShare),
                AllOf(Emits("floe_shift_u32"), RunsLikeSource()))
        << type;
}

TEST(PartialSums, KeepsAWrapThatIsNarrowerThanTheAccumulator) {
  const std::string wrapped = "in[y + j][x + i] + (unsigned char)(in[y + j][x] + 3 * in[y][x + i])";
  for (const char* type : {"short", "int", "long"})
    EXPECT_THAT(compile(filter("", type, wrapped), kShare), RunsLikeSource()) << type;
}

TEST(PartialSums, WidensSignedProductsButNotThoseThatMayWrap) {
  EXPECT_THAT(compile(filter("", "long", "in[y + j][x + i] * (abs(i) - 2)"), kShare),
              AllOf(Emits("floe_shift_u64"), RunsLikeSource()));
  EXPECT_THAT(compile(filter("", "long", "in[y + j][x + i] + (long)(in[y + j][x + i] * 500000000u)"), kShare),
              RunsLikeSource());
}

TEST(PartialSums, TakesTheFunctionsOwnTablesAndRadius) {
  for (const std::string storage : {"const", "static const"}) {
    const std::string source = "void mean(int n, int m, const int in[n][m], int out[n][m]) {\n" + storage +
                               " int R = 1, w[3][3] = {{1, 2, 1}, {-2, 4, -2}, {1, 2, 1}};" + R"(
      for (int y = R; y < n - R; y++)
        for (int x = R; x < m - R; x++) {
          int s = 0;
          for (int j = -R; j <= R; j++)
            for (int i = -R; i <= R; i++) s += w[j + R][i + R] * in[y + j][x + i];
          out[y][x] = s / (2 * R + 1);
        }
    })";
    EXPECT_THAT(compile(source, "print(stencil('S1').coefficients) " + kShare),
                AllOf(Prints("constant"), Emits("floe_shift_u32"), RunsLikeSource()))
        << storage;
  }
}

TEST(PartialSums, TestsTheMacrosInATableOnEntry) {
  const std::string table = "#define CENTRE 2\nstatic const int w[3] = {1, CENTRE, 1};";
  EXPECT_THAT(compile(filter(table, "int", "w[i + 1] * in[y + j][x + i]"), kShare),
              AllOf(Emits("if ((CENTRE) != 2)"), RunsLikeSource()));
}

TEST(PartialSums, MayRoundAFloatingSumToTheNextInteger) {
  const std::string table = "const float w[3] = {0.1f, 0.05f, 0.1f};";
  EXPECT_THAT(compile(filter(table, "float", "w[i + 1] * in[y + j][x + i]", "s + 0.5f"), kShare),
              RunsLikeSource());
}

TEST(PartialSums, KeepsTheDivisorOfAWholeSum) {
  EXPECT_THAT(compile(filter("", "double", "in[y + j][x + i]", "s / 49 + 0.5"), R"(partial_sums("S2"))"),
              AllOf(Emits("/ 49"), Not(Emits("0.0204")), RunsLikeSource()));
}

TEST(PartialSums, ReadsC23) {
  constexpr auto kModern = R"(enum level : unsigned char { LOW, HIGH = 3 };
  constexpr int R = 1;
  void smooth(int n, int m, bool on, void *, const double in[n][m], double out[n][m]) {
    constexpr double w[] = {0.25, 1'000, 0.25};
    for (auto y = R; y < n - R; y++)
      for (typeof(m) x = R; x < m - R; x++) {
        auto s = 0.0;
        for (int j = -R; j <= R; j++)
          for (int i = -R; i <= R; i++) s += w[i + R] * in[y + j][x + i];
        out[y][x] = s * HIGH + (on == true);
      }
  })";
  EXPECT_THAT(compile(kModern, kShare), AllOf(Emits("floe_shift_f64"), RunsLikeSource()));
}

}  // namespace
}  // namespace floe::test
