// The sparse commands: what they show, how they compose, and what they refuse.
#include "test/sparse/kernels.h"
#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::Not;

const std::string kSolver =
    R"(int solve(int n, const int *ptr, const int *col, double *val, double *x, double *y) {
  int steps = 0;
  for (double change = 1; change > 0.01 && steps < 5; steps++) {
    for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * x[col[j]];
    for (int r = 0; r < n; r++)
      for (int e = ptr[r]; e < ptr[r + 1]; e++) val[e] *= 0.5;
    change /= 2;
  }
  return steps;
})";

TEST(RaggedLoop, ShowsItsBoundsAsFunctions) {
  EXPECT_THAT(compile(kSparseProduct, "print(statements()[1].space)"),
              Prints("[n] -> { S0[i, j] : 0 <= i < n and j >= ptr(i) and j < ptr(i + 1) }"));
}

TEST(RaggedLoop, LeavesItsCounterAsTheSourceDoes) {
  const auto source = sparse_kernel(R"(int j;
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (j = ptr[i]; j < ptr[i + 1] - 1; j++) sum += val[j] * x[col[j]];
      y[i] = sum + j;
    })");
  EXPECT_THAT(compile(source, "tile({'j'}, {4}) unroll('j', 2) parallel('i')"), RunsLikeSource());
}

TEST(RaggedLoop, MustStayInsideItsRow) {
  EXPECT_THAT(compile(kSparseProduct, "permute{'j', 'i'}"),
              IsRefusedWith({recipe_line(1), "loop j would have no end"}));
  EXPECT_THAT(compile(kSparseProduct, "peel('j', 1)"), IsRefusedWith({"cannot be peeled"}));
  EXPECT_THAT(compile(kMinPlus, "distribute('j')"),
              IsRefusedWith({"through would need a copy", "tile that loop first"}));
}

TEST(MakeDense, NeedsPermissionToReorderTheSum) {
  EXPECT_THAT(compile(kSparseProduct, "make_dense('j', 'k')"), IsRefusedWith({"y[0]", "reassociate()"}));
}

TEST(MakeDense, MustBeFollowedByACompaction) {
  EXPECT_THAT(compile(kSparseProduct, "reassociate() make_dense('j', 'k')"),
              IsRefusedWith({"compact(\"k\")"}));
}

TEST(Executor, TakesTilesCopiesAndThreads) {
  EXPECT_THAT(compile(kSampled,
                      "coalesce({'i', 'j'}, 'k') tile({'k'}, {8}) datacopy('val_packed', 'kk') "
                      "distribute('k') unroll('S1.k', 2) parallel('kk')"),
              RunsLikeSource());
}

TEST(SortRows, TakesAnArrayAsItsKey) {
  EXPECT_THAT(compile(kScaledProduct,
                      "sort_rows('i', {key = 'col', window = 7}) parallel('i', {schedule = 'balanced'})"),
              AllOf(RunsLikeSource(), Emits("i_order")));
}

TEST(SortRows, RefusesRowsThatDependOnEachOther) {
  EXPECT_THAT(compile(kBackwardSolve, "sort_rows('i')"), IsRefusedWith({"independent rows", "y"}));
}

TEST(Formats, PermitOnlyTheirOwnSumsToBeReordered) {
  const auto source = sparse_kernel(R"(for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * x[col[j]];
    for (int r = 1; r < n; r++) y[0] += y[r];)");
  EXPECT_THAT(compile(source, "bcsr(2, 2) parallel('r')"), IsRefusedWith({"race for y[0]"}));
}

TEST(Formats, ExplainWhatTheyNeed) {
  EXPECT_THAT(compile(sparse_kernel("for (int i = 0; i < n; i++) y[i] = x[i];"), "sell()"),
              IsRefusedWith({recipe_line(1), "sell needs a loop such as"}));
  EXPECT_THAT(compile(kSparseProduct, "bcsr(0, 2)"), IsRefusedWith({"a whole number from 1"}));
  EXPECT_THAT(compile(kSparseProduct, "dia{fil = 2}"), IsRefusedWith({"no option fil"}));
  EXPECT_THAT(compile(kSparseProduct, "narrow_indices('j')"),
              IsRefusedWith({"no indices that a compaction has copied"}));
}

TEST(Inspector, RunsBeforeTheSolversLoopAndFollowsValuesThatChangeInIt) {
  const Compiled compiled = compile(kSolver, "sell(4, 8, {loop = 'i'})");
  EXPECT_THAT(compiled, AllOf(RunsLikeSource(), Not(Emits("val_packed"))));
  EXPECT_LT(compiled.code.find("floe_inspect_solve(floe_plan"), compiled.code.find("change > 0.01"));
}

TEST(Inspector, RefusesAPatternThatTheRegionChanges) {
  const auto source = R"(void f(int n, int *ptr, int *col, double *x, double *y) {
    for (int r = 0; r < n; r++) col[r] = r;
    for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += x[col[j]];
  })";
  EXPECT_THAT(compile(source, "dia()"), IsRefusedWith({"stay unchanged in the region"}));
}

TEST(Inspector, LeavesSwappedVectorsToThreadsInALoopThatDataEnd) {
  const auto source = R"(void f(int n, int most, int *ptr, int *col, double *val, double *x, double *y) {
    for (int step = 0; step < most && step < 3 && n > 0 && x[0] < 1e9; step++) {
      for (int i = 0; i < n; i++) {
        y[i] = 0;
        for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * x[col[j]];
      }
      double *old = x;
      x = y;
      y = old;
    }
  })";
  EXPECT_THAT(compile(source, "parallel('i')"), AllOf(Not(Emits("f_inspect")), RunsLikeSource()));
}

TEST(Inspector, ReadsAMemsetAsALoop) {
  const auto source = R"(#include <string.h>
    void f(int n, int *ptr, int *col, double *x, double *y) {
      for (int t = 0; t < 2; t++) {
        memset(y, 0, n * sizeof *y);
        for (int i = 0; i < n; i++)
          for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += x[col[j]];
      }
    })";
  EXPECT_THAT(compile(source, "ell()"), AllOf(Emits("col_packed"), RunsLikeSource()));
}

TEST(RaggedLoop, StoresByEntryInVectorsWithoutAnInspector) {
  const auto source = sparse_kernel(R"(for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) y[j] = val[j] * x[col[j]];)");
  EXPECT_THAT(compile(source, "vectorize('j')"), AllOf(Not(Emits("floe_memory")), RunsLikeSource()));
  EXPECT_THAT(compile(source, "vectorize('j') parallel('i')"),
              AllOf(Emits("the rows of y overlap"), RunsLikeSource()));
}

TEST(Plan, RepeatsTheLocalsThatTheInspectorNeeds) {
  const auto source = R"(struct csr { int rows, *ptr, *col; float *val; };
    void f(const struct csr *A, const float *x, float *y) {
      const int n = A->rows, *ptr = A->ptr;
      for (int i = 0; i < n; i++)
        for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += A->val[j] * x[A->col[j]];
    })";
  EXPECT_THAT(compile(source, "ell()"),
              AllOf(Emits("f_plan *f_inspect("), Emits("holds a copy of A->val"), RunsLikeSource()));
}

TEST(Plan, CopiesNoVectorThatARowRunsAlong) {
  const auto source = sparse_kernel(R"(for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * x[i - ptr[i + 1] + j + 1];)");
  EXPECT_THAT(compile(source, "sell()"), AllOf(IsAccepted(), Not(Emits("x_packed"))));
}

TEST(Plan, TestsEveryScalarThatWasInspected) {
  const auto source = R"(struct options { int skipped; };
    void f(int n, struct options *o, int *ptr, int *col, double *x, double *y) {
      for (int i = 0; i < n; i++)
        for (int j = ptr[i]; j < ptr[i + 1] - o->skipped; j++) y[i] += x[col[j]];
    })";
  EXPECT_THAT(compile(source, "ell()"),
              AllOf(Emits("(o ? o->skipped : 0) : 0) != "), Emits("(long)col != ")));
}

TEST(Plan, IsMadeAnewIfValuesDecideTheLevels) {
  const auto source = R"(void f(int n, int *ptr, int *col, int *val, double *y) {
    for (int i = 0; i < n; i++)
      for (int j = ptr[i]; j < ptr[i + 1]; j++) {
        const int weight = val[j];
        if (val[j]) y[i] -= y[col[j]] * weight;
      }
  })";
  const Compiled compiled = compile(source, "level_set('i')");
  EXPECT_THAT(compiled, Emits("holds a copy of val"));
  EXPECT_EQ(count_of(compiled, R"(val_packed\[slot\] = )"), 1);
}

TEST(Plan, IsLeftOutIfAnotherPointerMayChangeTheMatrix) {
  const auto source = R"(void f(int n, int *ptr, int *col, double *val, double *x, double *y) {
      double *v = val;
      v[0] *= 2;
      for (int i = 0; i < n; i++)
        for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * x[col[j]];
    })";
  EXPECT_THAT(compile(source, "ell()"), AllOf(IsAccepted(), Not(Emits("f_execute"))));
}

TEST(Plan, IsLeftOutWhereItCouldBeStale) {
  const auto source = R"(void scale(double *);
    void f(int n, int *ptr, int *col, double *val, double *x, double *y) {
      scale(val);
      for (int i = 0; i < n; i++)
        for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * x[col[j]];
    })";
  EXPECT_THAT(compile(source, "ell()"), AllOf(Emits("may itself change what"), Not(Emits("f_execute"))));
}

}  // namespace
}  // namespace floe::test
