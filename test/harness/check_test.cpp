#include <nlohmann/json.hpp>

#include "test/harness/fixtures.h"

namespace floe {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using testing::ThrowsMessage;

constexpr auto kScale = R"(void f(int n, int m, double a, double A[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      A[i][j] *= a;
})";
constexpr auto kScaleLoops = "for (int j = 0; j < m; j++) for (int i = 0; i < n; i++) A[i][j] *= a;";

constexpr auto kSum = R"(double f(int n, const double *x) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i];
  return sum;
})";

constexpr auto kCholesky = R"(#include <math.h>
void f(int n, double A[n][n]) {
  for (int j = 0; j < n; j++) {
    for (int k = 0; k < j; k++)
      for (int i = j; i < n; i++) A[i][j] -= A[i][k] * A[j][k];
    A[j][j] = sqrt(A[j][j]);
    for (int i = j + 1; i < n; i++) A[i][j] /= A[j][j];
  }
})";

std::int64_t largest(const CheckReport& report, const std::string& name) {
  std::int64_t most = 0;
  for (const TrialReport& trial : report.trials) {
    for (const auto& [size, value] : trial.sizes) most = std::max(most, size == name ? value : 0);
  }
  return most;
}

// What it catches.

TEST(Check, NamesTheElementThatTamperedCodeGetsWrong) {
  const Program program = program_of(kScale, R"(tile({"i", "j"}, {4, 8}))");
  std::vector<RegionText> code = generate_regions(program);
  code[0].code += "\nif (n > 11 && m > 7) A[11][7] += 1e-12;";
  const CheckReport report = check(program, code, {});
  ASSERT_THAT(report, DiffersAt("A[11][7]"));
  EXPECT_NE(report.difference->original, report.difference->transformed);
  EXPECT_THAT(to_text(report), HasSubstr("f with n=19, m=23 on 1 thread"));
  EXPECT_EQ(to_json(report)["difference"]["element"], "A[11][7]");
}

TEST(Check, SeesAFaultThatNeedsSeveralThreads) {
  const auto code = std::string(kScaleLoops) +
                    "extern int omp_get_max_threads(void);"
                    "if (n > 9 && m > 0 && omp_get_max_threads() == 2) A[0][0] = 0;";
  EXPECT_THAT(check_code(kScale, code), EndsAs(Verdict::Different, "on 2 threads"));
}

TEST(Check, SeesAWriteToWhatTheRegionOnlyReads) {
  EXPECT_THAT(check_code("void f(int n, double *y, double *x) { for (int i = 0; i < n; i++) y[i] = x[i]; }",
                         "for (int i = 0; i < n; i++) y[i] = x[i]; if (n > 3) x[3] = 0;"),
              DiffersAt("x[3]"));
}

TEST(Check, SeesAReadOneStepBeyondTheFootprint) {
  EXPECT_THAT(check_code("void f(int n, double *y, double *x) { for (int i = 1; i < n; i++) y[i] = x[i]; }",
                         "for (int i = 1; i < n; i++) y[i] = x[i] + 0 * x[i - 1];"),
              EndsAs(Verdict::TransformedFailed, "heap-buffer-overflow"));
}

TEST(Check, ComparesACounterThatIsReadLater) {
  EXPECT_THAT(check_code("int f(int n, double *a) { int i; for (i = 0; i < n; i++) a[i] = 1; return i; }",
                         "for (i = n - 1; i >= 0; i--) a[i] = 1;"),
              DiffersAt("i"));
}

TEST(Check, IgnoresADeadTemporary) {
  EXPECT_THAT(check_code(R"(void f(int n, double *a) {
                              int i; double t;
                              for (i = 0; i < n; i++) { t = a[i]; a[i] = t * t; }
                            })",
                         "for (int k = 0; k < n; k++) a[k] *= a[k];"),
              Passes());
}

TEST(Check, ComparesALocalArrayThatHoldsTheResults) {
  EXPECT_THAT(check_code(R"(double f(int n, double *x) {
                              double squares[n];
                              for (int i = 0; i < n; i++) squares[i] = x[i] * x[i];
                              return squares[0];
                            })",
                         "for (int i = 0; i < n; i++) squares[i] = i == 5 ? 0 : x[i] * x[i];"),
              DiffersAt("squares[5]"));
}

TEST(Check, NamesAMemberOfAnElement) {
  EXPECT_THAT(
      check_code(R"(struct cell { float weight; double value; };
                            struct table { int count; struct cell *cell; };
                            void f(struct table *t) {
                              for (int i = 0; i < t->count; i++) t->cell[i].value *= t->cell[i].weight;
                            })",
                 "for (int i = 0; i < t->count; i++) if (i != 2) t->cell[i].value *= t->cell[i].weight;"),
      DiffersAt("t->cell[2].value"));
}

TEST(Check, ComparesWhatIsPrinted) {
  EXPECT_THAT(
      check_code("#include <stdio.h>\nvoid f(int n) { for (int i = 0; i < n; i++) printf(\"%d\\n\", i); }",
                 "for (int i = 0; i < n; i++) printf(\"%d\\n\", i == 3 ? 0 : i);"),
      DiffersAt("printed line 4"));
}

TEST(Check, AllowsAReorderedSumOnlyAfterReassociate) {
  const auto backwards = as_transformed("for (int i = n - 1; i >= 0; i--) sum += x[i];");
  EXPECT_THAT(check(program_of(kSum), backwards, {}), EndsAs(Verdict::Different, "in the original"));

  const Program program = program_of(kSum, "reassociate()");
  EXPECT_THAT(check(program, backwards, {}), EndsAs(Verdict::Same, "within a relative 1e-08"));
  EXPECT_THAT(check(program, as_transformed("for (int i = 1; i < n; i++) sum += x[i];"), {}),
              DiffersAt("sum"));
}

TEST(Check, BlamesTransformedCodeThatDoesNotCompileOrEnd) {
  EXPECT_THAT(check_code(kScale, "missing = 1;"), EndsAs(Verdict::TransformedFailed, "does not build"));
  EXPECT_THAT(check_code(kScale, "for (;;) {}", {.time_limit = 2}),
              EndsAs(Verdict::TransformedFailed, "did not finish in 2 s"));
}

// When it cannot tell.

TEST(Check, DoesNotBlameTheRecipeForTheOriginal) {
  EXPECT_THAT(check_recipe("void f(int n, int *a) { for (int i = 0; i < n; i++) a[i] += 2147483647; }",
                           R"(unroll("i", 2))"),
              EndsAs(Verdict::OriginalFailed, "signed integer overflow"));
}

TEST(Check, IsInconclusiveIfOnlyTheFallbackRuns) {
  const std::vector<RegionText> code = {
      {"#include <stdio.h>\n",
       std::string(R"(fputs("floe: f: original (no luck)\n", stderr);)") + kScaleLoops}};
  EXPECT_THAT(check(program_of(kScale), code, {}), EndsAs(Verdict::Inconclusive, "ran instead (no luck)"));
}

TEST(Check, IsInconclusiveForAnEmptyRecipeOrAnEmptySize) {
  EXPECT_THAT(check_recipe(kScale, ""), EndsAs(Verdict::Inconclusive, "changes nothing"));
  EXPECT_THAT(check_code(kScale, kScaleLoops, {.sizes = {{"n", "0"}}}),
              EndsAs(Verdict::Inconclusive, "never ran on a non-empty size"));
}

TEST(Check, IsInconclusiveIfNothingIsCompared) {
  EXPECT_THAT(
      check_code("void f(int n, double *a) { for (int i = 0; i < n; i++) if (a[i] > 1e9) a[i] = 0; }", ""),
      EndsAs(Verdict::Inconclusive, "nothing was compared"));
}

TEST(Check, NeedsAnInitialiserForCholesky) {
  const Program program = program_of(kCholesky, R"(unroll("S0.i", 2))");
  EXPECT_THAT(check(program, {}), EndsAs(Verdict::Inconclusive, "Inf or NaN"));

  const harness::Workspace folder("");
  const std::string init = folder.write(
      "init.c", "void f_init(int n, double A[n][n]) { for (int i = 0; i < n; i++) A[i][i] += n; }");
  EXPECT_THAT(check(program, {.init_file = init}), Passes());
}

// The sizes that it chooses.

TEST(Check, ReachesBeyondTwoTilesInEachDimension) {
  const CheckReport report =
      check_recipe(R"(void f(int m, int n, int p, double A[m][p], double B[p][n], double C[m][n]) {
      for (int i = 0; i < m; i++)
        for (int k = 0; k < p; k++)
          for (int j = 0; j < n; j++) C[i][j] += A[i][k] * B[k][j];
    })",
                   R"(tile({"i", "k", "j"}, {96, 256, 384}))");
  EXPECT_THAT(report, Passes());
  for (const char* size : {"m", "n", "p"}) EXPECT_GT(largest(report, size), 2 * 384);
}

TEST(Check, ReachesAPieceThatOnlySomeSizesRun) {
  const CheckReport report = check_recipe(kScale, R"(
    local _, large = split("i", "n + m <= 2000")
    parallel(large))");
  EXPECT_THAT(report, Passes());
  EXPECT_GT(largest(report, "n") + largest(report, "m"), 2000);
}

TEST(Check, RunsTheCodeForLargeGridsAndThatForSmallOnes) {
  for (const std::string test : {"", "!"}) {
    const std::string fallback = "\n#ifndef floe_exceeds\n#define floe_exceeds(bytes, cache) 0\n#endif\n";
    const auto code =
        kScaleLoops + fallback + ("if (n > 0 && m > 0 && " + test + "floe_exceeds(0, 1)) A[0][0] = 0;");
    EXPECT_THAT(check_code(kScale, code), DiffersAt("A[0][0]"));
  }
}

TEST(Check, SatisfiesAssumptionsAndAlsoTriesTheFallback) {
  const CheckReport report = check_recipe(R"(void f(int rows, int cols, int pitch, double *a) {
      for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) a[i * pitch + j] += i;
    })",
                                          R"(assume("cols % 8 = 0") permute{"j", "i"})");
  EXPECT_THAT(report, Passes());
  EXPECT_THAT(report.trials, Contains(Field(&TrialReport::fallback, Not(IsEmpty()))));
}

TEST(Check, StaysInsideDeclaredArrays) {
  const CheckReport report = check_recipe(R"(static double A[50][10];
    static void f(int n, int m) {
      for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) A[i][j] += j;
    }
    int main(void) { extern void elsewhere(void); elsewhere(); f(3, 3); })",
                                          R"(permute{"j", "i"})");
  EXPECT_THAT(report, Passes());
  EXPECT_EQ(largest(report, "n"), 50);
  EXPECT_EQ(largest(report, "m"), 10);
}

TEST(Check, UsesTheGivenValues) {
  const auto code = std::string(kScaleLoops) + "if (n == 300 && a == 2.5) A[299][0] = 0;";
  const CheckReport report = check_code(kScale, code, {.sizes = {{"n", "300"}, {"a", "2.5"}}});
  EXPECT_THAT(report, DiffersAt("A[299][0]"));
  EXPECT_THAT(report.trials.back().sizes, Contains(Pair("n", 300)));
}

TEST(Check, RefusesOptionsThatDoNotFit) {
  const auto refusal = [](const HarnessOptions& options) {
    try {
      return to_text(check_code(kScale, kScaleLoops, options));
    } catch (const Refusal& refused) {
      return refused.render();
    }
  };
  EXPECT_THAT(refusal({.sizes = {{"nn", "3"}}}), AllOf(HasSubstr("`nn`"), HasSubstr("did you mean")));
  EXPECT_THAT(refusal({.sizes = {{"n", "2.5"}}}), HasSubstr("is an integer"));
  EXPECT_THAT(refusal({.sizes = {{"n", "3000000000"}}}), HasSubstr("out of range"));
  EXPECT_THAT(refusal({.compiler = "no-such-compiler"}), HasSubstr("cannot find"));
}

// The C that it takes.

TEST(Check, AllocatesRowPointers) {
  EXPECT_THAT(
      check_code(R"(void f(int n, int m, float **row) {
                              for (int i = 0; i < n; i++)
                                for (int j = 0; j < m; j++) row[i][j] += 1;
                            })",
                 "for (int j = 0; j < m; j++) for (int i = 0; i < n; i++) row[i][j] += i != 4 || j != 2;"),
      DiffersAt("row[4][2]"));
}

TEST(Check, KeepsIrregularSubscriptsInRange) {
  EXPECT_THAT(check_recipe(R"(void f(int n, const int *start, const int *column, const double *value,
                                     const double x[n], double *y) {
                                for (int i = 0; i < n; i++)
                                  for (int k = start[i]; k < start[i + 1]; k++) y[i] += value[k] * x[column[k]];
                              })",
                           R"(parallel("i"))"),
              Passes());
}

TEST(Check, TakesLocalSizesPointersTypesAndMacros) {
  EXPECT_THAT(check_recipe(R"(struct matrix { int rows, cols; double *data; };
    void f(struct matrix *a) {
      typedef double real;
      enum { MARGIN = 1 };
      const int rows = a->rows, cols = a->cols;
      real *data = a->data;
    #define AT(i, j) data[(i) * cols + (j)]
      for (int i = MARGIN; i < rows; i++)
        for (int j = 0; j < cols; j++) AT(i, j) += (real)AT(i - 1, j);
    #undef AT
    })",
                           R"(permute{"j", "i"})"),
              Passes());
}

TEST(Check, ChecksEveryRegion) {
  const Program program = program_of(R"(#define N 40
    double a[N], b[N];
    void f(void) {
    #pragma scop
      for (int i = 0; i < N; i++) a[i] += 1;
    #pragma endscop
    #pragma scop
      for (int i = 0; i < N; i++) b[i] += a[i];
    #pragma endscop
    })");
  const std::vector<RegionText> code = {as_transformed("for (int i = N; i-- > 0;) a[i] += 1;")[0],
                                        as_transformed("for (int i = N; --i > 0;) b[i] += a[i];")[0]};
  EXPECT_THAT(check(program, code, {}), AllOf(DiffersAt("b[0]"), EndsAs(Verdict::Different, "f (line 8)")));
  EXPECT_THAT([&] { (void)check(program, code, {.sizes = {{"N", "3"}}}); },
              ThrowsMessage<Refusal>(HasSubstr("macro")));
}

// Timing.

TEST(Bench, CountsTheWorkAndTimesPeersThatAreRight) {
  const harness::Workspace folder("");
  const std::string wrong = folder.write("wrong.c", "void f(int n, int m, double a, double *A) {}");
  const BenchReport report =
      bench(program_of(kScale), as_transformed(kScaleLoops),
            {.sizes = {{"n", "30"}, {"m", "20"}},
             .rounds = 1,
             .peers = {{"right", {folder.write("right.c", kScale)}}, {"wrong", {wrong}}}});
  ASSERT_THAT(report.check, Passes());
  const Measurement& measurement = report.measurements.at(0);
  EXPECT_EQ(measurement.operations, 600);
  EXPECT_EQ(measurement.bytes, 4800);
  for (int k = 0; k < 3; k++) EXPECT_GT(measurement.timings.at(k).seconds, 0);
  EXPECT_THAT(measurement.timings.at(3).failure, HasSubstr("A[0][0]"));
  EXPECT_THAT(to_text(report), HasSubstr("GFLOP/s"));
  EXPECT_EQ(to_json(report)["measurements"][0]["timings"][0]["speedup"], 1);
}

TEST(Bench, RepeatsTheRegionInItsFirstTurn) {
  const auto code = std::string(kScaleLoops) + "static int calls; if (++calls == 2) __builtin_trap();";
  const BenchReport report =
      bench(program_of(kScale), as_transformed(code), {.sizes = {{"n", "30"}, {"m", "20"}}, .rounds = 1});
  EXPECT_EQ(report.check.verdict, Verdict::TransformedFailed);
  EXPECT_EQ(report.check.trials.back().purpose, "timed");
}

TEST(Bench, ChecksTheTimedSizeToo) {
  const auto code = std::string(kScaleLoops) + "if (n > 500) A[500][1] = 7;";
  const BenchReport report =
      bench(program_of(kScale), as_transformed(code), {.sizes = {{"n", "501"}, {"m", "4"}}});
  EXPECT_THAT(report.check, DiffersAt("A[500][1]"));
  EXPECT_THAT(report.measurements, IsEmpty());
}

}  // namespace
}  // namespace floe
