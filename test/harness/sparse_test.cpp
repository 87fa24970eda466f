#include <nlohmann/json.hpp>

#include "harness/runtime.h"
#include "harness/subject.h"
#include "test/harness/fixtures.h"

namespace floe::harness {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::ThrowsMessage;

const std::string kProductLoops =
    "for (int i = 0; i < n; i++) for (int j = p[i]; j < p[i + 1]; j++) y[i] += a[j] * x[c[j]];";

std::string with_arrays(const std::string& loops) {
  return "void f(int n, int *p, int *q, int *c, double *a, double *x, double *y) {" + loops + "}";
}

/// Its sites point into a program that is gone.
SparseStructure structure_of(const std::string& loops) {
  return find_sparse_structures(program_of(with_arrays(loops)).original.at(0)).at(0);
}

Form form_of(const std::string& loops) { return structure_of(loops).feedback.form; }

MATCHER_P2(Holds, role, base, "") { return arg.role == role && arg.base == base; }

// What it recognises.

TEST(SparseStructure, FindsTheBasesOfPointersAndColumns) {
  const SparseStructure matrix = structure_of(R"(for (int i = 1; i <= n; i++)
      for (int j = p[i - 1] - 1; j < p[i] - 1; j++) y[i - 1] += a[j] * x[c[j] - 1];)");
  EXPECT_THAT(matrix.row_arrays, ElementsAre(Pair("p[]", Holds(RowRole::Pointer, 1))));
  EXPECT_EQ(matrix.column_arrays.at("c[]").base, 1);
  EXPECT_THAT(matrix.value_arrays, ElementsAre("a[]"));
  EXPECT_FALSE(matrix.is_square());
}

TEST(SparseStructure, TellsEndsFromLengthsAndDiagonals) {
  const auto second_array = [](const std::string& row) {
    return structure_of("for (int i = 0; i < n; i++) {" + row + "}").row_arrays.at("q[]");
  };
  EXPECT_THAT(second_array("for (int j = p[i]; j <= q[i]; j++) y[i] += a[j];"), Holds(RowRole::End, -1));
  EXPECT_THAT(second_array("for (int j = 0; j < q[i]; j++) y[i] += a[p[i] + j];"), Holds(RowRole::Length, 0));
  EXPECT_THAT(second_array("for (int j = p[i]; j < q[i]; j++) y[i] += a[j]; y[i] /= a[q[i]];"),
              Holds(RowRole::Diagonal, 0));
}

TEST(SparseStructure, FindsWhereASolveKeepsItsDiagonal) {
  const Form forward = form_of(R"(for (int i = 0; i < n; i++) {
      for (int j = p[i]; j < p[i + 1] - 1; j++) x[i] -= a[j] * x[c[j]];
      x[i] /= a[p[i + 1] - 1]; })");
  EXPECT_EQ(forward.diagonal, Diagonal::Last);
  EXPECT_EQ(forward.triangle, Triangle::Lower);
  const Form backward = form_of(R"(for (int i = n - 1; i >= 0; i--) {
      for (int j = p[i]; j < p[i + 1] - 1; j++) x[i] -= a[j] * x[c[j]];
      x[i] /= a[p[i] - 1]; })");
  EXPECT_EQ(backward.diagonal, Diagonal::First);
  EXPECT_EQ(backward.triangle, Triangle::Upper);
  const Form relaxation = form_of(R"(for (int i = 0; i < n; i++)
      for (int j = p[i]; j < p[i + 1]; j++) if (c[j] != i) x[i] -= a[j] * x[c[j]];)");
  EXPECT_EQ(relaxation.diagonal, Diagonal::Between);
  EXPECT_EQ(relaxation.triangle, Triangle::Both);
}

TEST(SparseStructure, LeavesOtherFormatsAlone) {
  const Program skyline = program_of(
      with_arrays("for (int i = 0; i < n; i++) for (int j = p[i]; j < i; j++) y[i] += a[i * n + j] * x[j];"));
  EXPECT_THAT(find_sparse_structures(skyline.original.at(0)), IsEmpty());
}

// What it catches.

TEST(SparseCheck, SeesAReadBeyondTheLastEntry) {
  EXPECT_THAT(check_code(with_arrays(kProductLoops),
                         kProductLoops + "if (n > 0 && p[n] > 0 && c[p[n]] < 0) y[0] = 0;"),
              EndsAs(Verdict::TransformedFailed, "heap-buffer-overflow"));
}

TEST(SparseCheck, SeesPaddingThatMultipliesInfinityByZero) {
  const CheckReport report =
      check_code(with_arrays(kProductLoops), kProductLoops + "if (n > 0 && p[n] > 0) y[n / 2] += 0 * x[0];");
  EXPECT_THAT(report, EndsAs(Verdict::Different, "Inf and NaN"));
}

TEST(SparseCheck, LetsConjugateGradientsConverge) {
  const CheckReport report = check_recipe(R"(
    void f(int n, int *p, int *c, double *a, double *x, double *r, double *d, double *q) {
    #pragma scop
      double rr = 0;
      for (int k = 0; k < n; k++) { d[k] = r[k]; rr += r[k] * r[k]; }
      while (rr > 1e-9) {
        double dq = 0, next = 0;
        for (int i = 0; i < n; i++) {
          q[i] = 0;
          for (int j = p[i]; j < p[i + 1]; j++) q[i] += a[j] * d[c[j]];
          dq += d[i] * q[i];
        }
        for (int k = 0; k < n; k++) { x[k] += rr / dq * d[k]; r[k] -= rr / dq * q[k]; next += r[k] * r[k]; }
        for (int k = 0; k < n; k++) d[k] = r[k] + next / rr * d[k];
        rr = next;
      }
    #pragma endscop
    })",
                                          R"(unroll("j", 2))");
  EXPECT_THAT(report, Passes());
  EXPECT_THAT(report.trials, testing::Each(Field(&TrialReport::non_finite, 0)));
}

// Timing.

TEST(SparseBench, TakesItsSizesFromAFileAndTimesTheExecutorApart) {
  const Workspace folder("");
  const std::string file =
      folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 5 3\n1 5 1\n2 1 2\n2 2 3\n");
  const Program program =
      program_of("void f(int n, int m, int z, int *p, int c[z], double a[z], double x[m], double *y) {" +
                 kProductLoops + "}");
  const auto code = as_transformed(std::string(kExecutorTimer) + "{" + kProductLoops + "}");
  const BenchReport report = bench(program, code, {.matrix_file = file, .rounds = 1});
  ASSERT_THAT(report.check, Passes());
  const Measurement& measurement = report.measurements.at(0);
  EXPECT_THAT(measurement.sizes, ElementsAre(Pair("n", 2), Pair("m", 5), Pair("z", 3)));
  EXPECT_EQ(measurement.operations, 6);
  EXPECT_TRUE(measurement.inspection);
  EXPECT_THAT([&] { (void)check(program, code, {.sizes = {{"n", "3"}}, .matrix_file = file}); },
              ThrowsMessage<Refusal>(HasSubstr("has 2 rows, but f runs over 3")));
}

TEST(SparseBench, ReportsWhenTheInspectorPaysOff) {
  BenchReport report{
      .check = {},
      .measurements = {
          {.region = "f", .timings = {{"original", 4}, {"floe", 11}}, .inspection = Inspection{10, 1}}}};
  EXPECT_THAT(to_text(report), HasSubstr("2.5 runs of the original; break-even: 4 calls"));
  EXPECT_EQ(to_json(report)["measurements"][0]["inspection"]["executor_speedup"], 4);
  report.measurements[0].inspection->executor_seconds = 4;
  EXPECT_EQ(to_json(report)["measurements"][0]["inspection"]["break_even_calls"], "never");
}

}  // namespace
}  // namespace floe::harness
