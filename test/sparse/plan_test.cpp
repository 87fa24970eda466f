// The routines that keep a plan, as a caller meets them.
#include "test/sparse/kernels.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

using testing::HasSubstr;

class PlanRoutines : public InFolder {
 protected:
  [[nodiscard]] Outcome compile() const {
    return floe({"compile", folder_.write("kernel.c", kSparseProduct),
                 folder_.write("recipe.lua", "sell(2, 2)"), "-o", folder_.path("out.c")});
  }

  /// Builds the transformed source with a caller, and runs it.
  [[nodiscard]] Outcome called(const std::string& source, const std::string& recipe,
                               const std::string& caller) const {
    const std::string output = folder_.path("out.c");
    EXPECT_THAT(floe({"compile", folder_.write("kernel.c", source), folder_.write("recipe.lua", recipe), "-o",
                      output}),
                ExitsWith(0));
    const std::string main = folder_.write("main.c", "#include <stdio.h>\n#include \"out.c\"\n" + caller);
    EXPECT_THAT(run({"cc", "-fopenmp", "-DFLOE_TRACE", main, "-o", folder_.path("program")}), ExitsWith(0));
    return run({folder_.path("program")});
  }
};

TEST_F(PlanRoutines, UpdateTheCopyOfTheDiagonal) {
  const std::string solve = sparse_kernel(R"(for (int i = 0; i < n; i++) {
      double rest = x[i];
      for (int j = ptr[i]; j < ptr[i + 1] - 1; j++) rest -= val[j] * y[col[j]];
      y[i] = rest / val[ptr[i + 1] - 1];
    })");
  const Outcome outcome = called(solve, "level_set('i')", R"(int main(void) {
      const int ptr[] = {0, 1, 2, 3, 4, 6, 8, 10, 12}, col[] = {0, 1, 2, 3, 0, 4, 1, 5, 2, 6, 3, 7};
      double val[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, x[] = {8, 8, 8, 8, 24, 24, 24, 24}, y[8];
      kernel_plan *plan = kernel_inspect(8, 0, ptr, col, val, x, y);
      val[3] = 2, val[11] = 4;
      kernel_update(plan, 8, 0, ptr, col, val, x, y);
      kernel_execute(plan, 8, 0, ptr, col, val, x, y);
      printf("%s: %g %g %g", kernel_format(plan), y[3], y[6], y[7]);
    })");
  EXPECT_EQ(outcome.output, "levels, vectors: 4 16 5");
}

/// Only in the second step does a column reach from one buffer into the other.
TEST_F(PlanRoutines, SeeThatSwappedVectorsOverlapInALaterStep) {
  const auto steps = R"(void kernel(int steps, int n, int *ptr, int *col, double *x, double *y) {
      for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
          for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += x[col[j]];
        double *old = x;
        x = y;
        y = old;
      }
    })";
  for (const char* recipe : {"parallel('i')", "ell()"}) {
    const Outcome outcome = called(steps, recipe, R"(int main(void) {
        int ptr[] = {0, 1, 2}, col[] = {0, 2};
        double both[] = {1, 2, 3, 4, 5, 6};
        kernel(2, 2, ptr, col, both + 2, both);
        printf("%g %g\n", both[2], both[3]);
        kernel(2, 2, ptr, col, both + 3, both);
      })");
    EXPECT_EQ(outcome.output, "7 11\n");
    EXPECT_EQ(outcome.errors, "floe: kernel: original (x overlaps y)\nfloe: kernel: transformed\n");
  }
}

TEST_F(PlanRoutines, MeasureGhostCellsOfNullVectors) {
  const std::string sweep = sparse_kernel(R"(for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * y[col[j]] + x[col[j]];)");
  const Outcome outcome = called(sweep, "level_set('i')", R"(int main(void) {
      const int ptr[] = {0, 1, 2}, col[] = {-1, 0};
      double val[] = {2, 3}, x[] = {1, 1}, y[] = {5, 0, 0};
      kernel_plan *plan = kernel_inspect(2, 0, ptr, col, val, 0, 0);
      kernel_execute(plan, 2, 0, ptr, col, val, x + 1, y + 1);
      printf("%g %g", y[1], y[2]);
      kernel_execute(plan, 2, 0, ptr, col, val, y + 1, y + 1);
    })");
  EXPECT_EQ(outcome.output, "11 34");
  EXPECT_THAT(outcome.errors,
              testing::MatchesRegex("floe: kernel: transformed\n.*original .. overlaps ..\n"));
}

TEST_F(PlanRoutines, ExistThoughTheFunctionClearsAVector) {
  const std::string transposed = sparse_kernel(R"(__builtin_memset(y, 0, n * sizeof *y);
    for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) y[col[j]] += val[j] * x[i];)");
  const Outcome outcome = called(transposed, "csc()", R"(int main(void) {
      const int ptr[] = {0, 1, 2}, col[] = {1, 0};
      double val[] = {2, 3}, x[] = {1, 10}, y[] = {7, 7};
      kernel_execute(kernel_inspect(2, 0, ptr, col, val, x, y), 2, 0, ptr, col, val, x, y);
      printf("%g %g", y[0], y[1]);
    })");
  EXPECT_EQ(outcome.output, "30 2");
}

TEST_F(PlanRoutines, PropagateLabelsBetweenSwappedVectors) {
  const auto steps = R"(void kernel(int steps, int n, int *ptr, int *col, int *x, int *y) {
      for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) {
          int least = x[i];
          for (int j = ptr[i]; j < ptr[i + 1]; j++) least = x[col[j]] < least ? x[col[j]] : least;
          y[i] = least;
        }
        int *old = x;
        x = y;
        y = old;
      }
    })";
  const Outcome outcome = called(steps, "parallel('i')", R"(int main(void) {
      int ptr[] = {0, 1, 2, 3}, col[] = {1, 2, 2}, x[] = {9, 8, 7}, y[3];
      kernel(2, 3, ptr, col, x, y);
      printf("%d %d", y[0], x[0]);
    })");
  EXPECT_EQ(outcome.output, "8 7");
  EXPECT_EQ(outcome.errors, "floe: kernel: transformed\n");
}

TEST_F(PlanRoutines, RunTheOriginalLoopsWhereThePlanDoesNotHold) {
  ASSERT_THAT(compile(), ExitsWith(0));
  const std::string caller = folder_.write("main.c", R"(#include <stdio.h>
    #include "out_plan.h"
    int main(void) {
      const int ptr[] = {0, 1, 2}, col[] = {1, 0};
      double val[] = {2, 3}, x[] = {1, 1}, y[] = {0, 0};
      kernel_plan *plan = kernel_inspect(2, 0, ptr, col, val, x, y);
      kernel_execute(plan, 2, 0, ptr, col, val, x, y);
      kernel_execute(plan, 1, 0, ptr, col, val, x, y);
      kernel_execute(plan, 2, 0, ptr, col, val, y, y);
      kernel_execute(NULL, 2, 0, ptr, col, val, x, y);
      kernel_free(plan);
      printf("%g %g", y[0], y[1]);
    })");
  ASSERT_THAT(
      run({"cc", "-fopenmp", "-DFLOE_TRACE", caller, folder_.path("out.c"), "-o", folder_.path("program")}),
      ExitsWith(0));
  const Outcome outcome = run({folder_.path("program")});
  EXPECT_EQ(outcome.output, "12 36");
  EXPECT_EQ(outcome.errors,
            "floe: kernel: transformed\n"
            "floe: kernel: original (the plan is for another matrix)\n"
            "floe: kernel: original (x overlaps y)\n"
            "floe: kernel: original (there is no plan)\n");
}

TEST_F(PlanRoutines, NeverOverwriteAHeaderOfTheUsers) {
  const std::string header = folder_.write("out_plan.h", "// Mine.\n");
  const Outcome outcome = compile();
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.errors, HasSubstr("which Floe did not write"));
  EXPECT_EQ(read_file(header), "// Mine.\n");
}

}  // namespace
}  // namespace floe::test
