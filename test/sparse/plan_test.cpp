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
};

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
