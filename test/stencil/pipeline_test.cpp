#include <fmt/format.h>

#include "test/stencil/time_kernels.h"
#include "test/support/compiled.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr auto kTable = R"(void table(int steps, int n, int m, double a[n][m], double b[n][m]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++)
      a[i][j] = 0.5 * (a[i - 1][j] + a[i][j - 1]) + steps * b[i][j];
})";

constexpr auto kBothSweeps = R"(local first, second = tile("S0.i", 4), tile("S1.i", 4)
                                pipeline(first) pipeline(second))";

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Pipeline, WaitsForTheOneNeighbourOfATiledRecurrence) {
  const Compiled result = compile(kTable, R"(tile({"i", "j"}, {4, 8}) pipeline("ii", "jj"))");
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("floe_has_turn(team, ii / 4)")));
  EXPECT_EQ(occurrences(result.code, "floe_await(team"), 1);
}

TEST(Pipeline, ReplacesTheBarriersOfATimeLoopByWaitsToBothSides) {
  const Compiled result = compile(kJacobi, kBothSweeps);
  EXPECT_THAT(result, AllOf(RunsLikeSource(), Emits("ii / 4 - 1"), Emits("ii / 4 + 1"),
                            Not(Emits("floe_await_all"))));
  EXPECT_EQ(occurrences(result.code, "#pragma omp parallel"), 1);
}

TEST(Pipeline, DoesNotWaitWhereNothingDepends) {
  EXPECT_THAT(compile(R"(void scale(int n, double *x) { for (int i = 0; i < n; i++) x[i] *= 2; })",
                      R"(pipeline(tile("i", 64)))"),
              AllOf(Emits("floe_has_turn"), Not(Emits("floe_await"))));
}

TEST(Pipeline, WaitsForAllThreadsWhereAllDependOnAll) {
  EXPECT_THAT(compile(R"(void mix(int steps, int n, double u[2][n]) {
    for (int t = 0; t < steps; t++)
      for (int i = 0; i < n; i++) u[(t + 1) % 2][i] = 0.5 * (u[t % 2][i] + u[t % 2][n - 1 - i]) + i;
  })",
                      R"(pipeline(tile("i", 3)))"),
              AllOf(RunsLikeSource(), Emits("floe_await_all")));
}

TEST(Pipeline, NeverWaitsForItsOwnStep) {
  EXPECT_THAT(compile(R"(void total(int steps, int n, double *a, double *b, double *s) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) s[0] += b[i] = 0.5 * (a[i - 1] + a[i + 1]);
      for (int i = 1; i < n - 1; i++) a[i] = b[i];
    }
  })",
                      R"(pipeline(tile("S0.i", 7)) pipeline(tile("S1.i", 5)))"),
              AllOf(Not(Emits("floe_await_all(team, position);")), RunsLikeSource()));
}

TEST(Pipeline, GivesIdleIterationsPositionsOfTheirOwn) {
  EXPECT_THAT(compile(R"(void strided(int first, int steps, int n, double *a, double *b) {
    for (int t = first % 3; t < steps; t += 2) {
      for (int i = 1; i < n - 1; i++) b[i] = 0.4 * (a[i - 1] + a[i + 1]);
      for (int i = 1; i < n - 1; i++) a[i] = 0.4 * (b[i - 1] + b[i + 1]);
    }
  })",
                      kBothSweeps),
              AllOf(Emits("position = (t + 2) * t_weight"), RunsLikeSource()));
}

TEST(Pipeline, RefusesALoopThatMovesWithAPinnedOne) {
  constexpr auto kUntil = R"(void until(int n, int m, float a[n][m], const float stop[n]) {
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < m; j++) a[i][j] += 1;
      if (stop[i] >= 2) break;
    }
  })";
  EXPECT_THAT(compile(kUntil, R"(pipeline("j"))"), RunsLikeSource());
  EXPECT_THAT(compile(kUntil, R"(skew("j", {i = 1}) pipeline("j"))"),
              IsRefusedWith({recipe_line(1), "cannot number the iterations of loop j"}));
}

TEST(Pipeline, RefusesMarksThatContradictIt) {
  const std::string dealt = R"(tile({"i", "j"}, {4, 8}) pipeline("ii", "jj") )";
  EXPECT_THAT(compile(kTable, dealt + R"(parallel("i"))"),
              IsRefusedWith({"threads already take turns at loop ii"}));
  EXPECT_THAT(compile(kTable, dealt + R"(unroll("jj", 2))"),
              IsRefusedWith({"cannot be vectorised or jammed"}));
  EXPECT_THAT(compile(kTable, R"(pipeline("j", "i"))"), IsRefusedWith({"not inside loop j"}));
  EXPECT_THAT(
      compile("_Thread_local int calls;\nvoid f(int n, int *x) { for (int i = 0; i < n; i++) x[i] = calls; }",
              R"(pipeline("i"))"),
      IsRefusedWith({source_line(2), "must stay on the calling thread"}));
}

/// Clang's OpenMP runtime tells ThreadSanitizer of its barriers through Archer.
class UnderThreadSanitizer : public InFolder {
 protected:
  /// The kernels of this file all take the same arguments.
  Outcome run_kernel(const std::string& code, const std::string& name, int threads) {
    const std::string main = fmt::format(R"(
      int main(void) {{
        static double a[61 * 47], b[61 * 47];
        {}(13, 61, 47, (void *)a, (void *)b);
      }})",
                                         name);
    const std::string program = folder_.path("program");
    EXPECT_THAT(run({"clang-22", "-O1", "-fopenmp", "-fsanitize=thread",
                     folder_.write("program.c", code + main), "-o", program}),
                ExitsWith(0));
    const std::string archer = run({"clang-22", "-print-file-name=libarcher.so"}).output;
    return run({program}, {{"OMP_TOOL_LIBRARIES", archer.substr(0, archer.find('\n'))},
                           {"OMP_NUM_THREADS", std::to_string(threads)},
                           {"TSAN_OPTIONS", "ignore_noninstrumented_modules=1"},
                           {"ARCHER_OPTIONS", "verbose=1"}});
  }

  void expect_no_race(const char* source, const std::string& name, const std::string& recipe) {
    const Compiled result = compile(source, recipe);
    ASSERT_THAT(result, IsAccepted());
    const Outcome outcome = run_kernel(result.code, name, 16);
    EXPECT_THAT(outcome, ExitsWith(0)) << recipe;
    EXPECT_THAT(outcome.output + outcome.errors, HasSubstr("Archer detected OpenMP application with TSan"));
  }
};

TEST_F(UnderThreadSanitizer, SixteenThreadsRunTimeTilesWithoutARace) {
  expect_no_race(kJacobi, "jacobi", R"(time_tile("t", {3, 2, 8}) vectorize("S0.j") vectorize("S1.j"))");
  expect_no_race(kJacobi, "jacobi", R"(time_tile("t", {2, 4}))");
  expect_no_race(kJacobi, "jacobi", R"(time_tile("t", {6, 8, 16}, {shape = "diamond"}))");
  expect_no_race(kSeidel, "seidel", R"(time_tile("t", {3, 8, 16}))");
  expect_no_race(kTorus, "torus", R"(time_tile("t", {4, 3, 8}))");
  expect_no_race(kForced, "forced", R"(time_tile("t", {4, 3, 8}))");
}

TEST_F(UnderThreadSanitizer, SixteenThreadsRunPipelinesWithoutARace) {
  expect_no_race(kJacobi, "jacobi", kBothSweeps);
  expect_no_race(kTable, "table", R"(tile({"i", "j"}, {4, 8}) pipeline("ii", "jj"))");
}

TEST_F(UnderThreadSanitizer, TheSameCodeWithoutItsWaitsIsCaught) {
  std::string code = compile(kJacobi, R"(time_tile("t", {3, 2, 8}))").code;
  code.insert(code.find("void jacobi"), "#define floe_await(...) ((void)0)\n");
  EXPECT_THAT(run_kernel(code, "jacobi", 3).errors, HasSubstr("data race"));
}

}  // namespace
}  // namespace floe::test
