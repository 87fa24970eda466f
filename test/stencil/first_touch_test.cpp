#include "test/support/compiled.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Runs a kernel over rows of one page. `stamp` makes it leave in `b` the thread that wrote each cell first,
/// and a fault handler notes the thread that first writes to each page.
constexpr auto kDriver = R"(
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS = 9, N = 102, ROWS = 2 * (N + 2) };
static int m, toucher[ROWS];
static double *rows;

#define REQUIRE(fact) ((fact) ? (void)0 : (puts("not so: " #fact), exit(1)))

double stamp(double old, double value) { return old > 0 ? old : omp_get_thread_num() + 1 + 0 * value; }

static void note_toucher(int signal, siginfo_t *fault, void *context) {
  const long row = ((double *)fault->si_addr - rows) / m;
  if (row < 0 || row >= ROWS) _exit(2);
  toucher[row] = omp_get_thread_num() + 1;
  mprotect(rows + row * m, m * sizeof *rows, PROT_READ | PROT_WRITE);
}

int main(void) {
  m = sysconf(_SC_PAGESIZE) / sizeof *rows;
  rows = mmap(0, ROWS * m * sizeof *rows, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_toucher, .sa_flags = SA_SIGINFO}, 0);
  double *a = rows + m, *b = rows + (N + 3) * m;
  const int *a_toucher = toucher + 1, *b_toucher = toucher + N + 3;

  kernel_first_touch(STEPS, 0, 0, 0, 0);
  kernel_first_touch(STEPS, N, m, (void *)a, (void *)b);
  REQUIRE(!a_toucher[-1] && !a_toucher[N] && !b_toucher[-1] && !b_toucher[N]);
  for (int i = 0; i < N; i++) REQUIRE(a_toucher[i]);

  kernel(STEPS, N, m, (void *)a, (void *)b);
  int has_pages[4] = {0}, rows_apart = 0;
  for (int i = 1; i < N - 1; i++) {
    REQUIRE(b_toucher[i] == b[i * m + m / 2]);
    has_pages[b_toucher[i]] = 1;
    rows_apart += a_toucher[i] != b_toucher[i];
  }
  REQUIRE(has_pages[1] && has_pages[2] && has_pages[3]);

  for (int k = 0; k < N * m; k++) a[k] = b[k] = k / 7.0;
  kernel_first_touch(STEPS, N, m, (void *)a, (void *)b);
  for (int k = 0; k < N * m; k++) REQUIRE(a[k] == k / 7.0 && b[k] == k / 7.0);
  printf("%d rows apart", rows_apart);
}
)";

constexpr auto kSweep = R"(__attribute__((const)) double stamp(double, double);
void kernel(int steps, int n, int m, const double a[n][m], double b[n][m]) {
  (void)steps;
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int d = -1; d <= 1; d++) sum += a[i + d][j];
      b[i][j] = stamp(b[i][j], sum);
    }
})";

constexpr auto kTouchedSteps = R"(__attribute__((const)) double stamp(double, double);
void kernel(int steps, int n, int m, double *a, double *b) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 0; j < m; j++) b[i * m + j] = stamp(b[i * m + j], a[(i - 1) * m + j] + a[(i + 1) * m + j]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 0; j < m; j++) a[i * m + j] = b[i * m + j];
  }
})";

/// The definition of the routine.
std::string routine_of(const Compiled& compiled) {
  const std::size_t start = compiled.code.find("void kernel_first_touch(");
  if (start == std::string::npos) return compiled.refusal;
  return compiled.code.substr(start, compiled.code.find("\n}", start) - start);
}

class FirstTouch : public InFolder {
 protected:
  /// What the driver prints on three threads.
  std::string outcome_of(const Compiled& compiled) {
    const Outcome build = run({"cc", "-O1", "-fopenmp", "-Wall", "-Werror", "-o", folder_.path("program"),
                               folder_.write("program.c", compiled.code + kDriver)});
    EXPECT_THAT(build, ExitsWith(0));
    const Outcome outcome = run({folder_.path("program")}, {{"OMP_NUM_THREADS", "3"}});
    EXPECT_THAT(outcome, ExitsWith(0)) << compiled;
    return outcome.output;
  }
};

TEST_F(FirstTouch, PlacesAnInputWithTheCentreOfItsStencil) {
  const Compiled compiled = compile(kSweep, R"(first_touch()
                                               parallel(tile("i", 8))
                                               vectorize("j"))");
  EXPECT_THAT(routine_of(compiled), AllOf(HasSubstr("ii += 8"), HasSubstr("floe_touch(&a[i][j]"),
                                          Not(HasSubstr("long d")), Not(HasSubstr("stamp"))));
  EXPECT_EQ(outcome_of(compiled), "0 rows apart");
}

TEST_F(FirstTouch, FollowsChunksOfUnrolledRows) {
  const Compiled compiled = compile(kSweep, R"(unroll("i", 2)
                                               parallel("i", {chunk = 3})
                                               first_touch())");
  EXPECT_EQ(outcome_of(compiled), "0 rows apart");
}

TEST_F(FirstTouch, CutsATimeLoopToItsFirstStep) {
  const Compiled compiled = compile(kTouchedSteps, R"(parallel("S0.i") parallel("S1.i") first_touch())");
  EXPECT_THAT(routine_of(compiled), AllOf(HasSubstr("#pragma omp for"), Not(HasSubstr("long t "))));
  EXPECT_EQ(outcome_of(compiled), "0 rows apart");
}

TEST_F(FirstTouch, DealsTilesToTheirOwnersWithoutWaiting) {
  const Compiled compiled = compile(R"(__attribute__((const)) double stamp(double, double);
void kernel(int steps, int n, int m, const double a[n][m], double b[n][m]) {
  (void)steps;
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < m; j++) b[i][j] = stamp(b[i][j], b[i - 1][j] + a[i - 1][j] + a[i][j] + a[i + 1][j]);
})",
                                    R"(local ii, jj = tile({"i", "j"}, {8, 64})
                                       pipeline(ii, jj)
                                       first_touch())");
  EXPECT_THAT(compiled, Emits("floe_await(team"));
  EXPECT_THAT(routine_of(compiled), AllOf(HasSubstr("floe_has_turn"), Not(HasSubstr("floe_await"))));
  EXPECT_EQ(outcome_of(compiled), "0 rows apart");
}

TEST_F(FirstTouch, FollowsDiamondsAndSpreadsWhatAllThreadsWrite) {
  const Compiled diamonds =
      compile(kTouchedSteps, R"(time_tile("t", {4, 16}, {shape = "diamond"}) first_touch())");
  EXPECT_THAT(outcome_of(diamonds), HasSubstr("rows apart"));
  const Compiled whole_steps = compile(kTouchedSteps, R"(pipeline("t") first_touch())");
  EXPECT_THAT(routine_of(whole_steps), AllOf(HasSubstr("Any pages of a"), Not(HasSubstr("floe_has_turn"))));
}

TEST_F(FirstTouch, EntersALoopThatDataEndAndFollowsSwappedPointers) {
  const Compiled compiled = compile(R"(__attribute__((const)) double stamp(double, double);
void kernel(int steps, int n, int m, double *a, double *b) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 0; j < m; j++) b[i * m + j] = stamp(b[i * m + j], a[(i - 1) * m + j] + a[i * m + j] + a[(i + 1) * m + j]);
    double *old = a;
    a = b;
    b = old;
    if (a[m] < 0) break;
  }
})",
                                    R"(parallel("i") first_touch())");
  EXPECT_EQ(outcome_of(compiled), "0 rows apart");
}

TEST_F(FirstTouch, LeavesOutWhatItCannotOrNeedNotPlace) {
  const Compiled compiled = compile(R"(double *elsewhere(void);
static const double scale[100] = {1};
void kernel(const double *w, const int *is_used, const double *maybe, double **rows) {
  const int m = 50;
  double *local = elsewhere();
  for (int i = 0; i < 100; i++)
    for (int j = 0; j < m; j++) rows[i][j] = w[j] * scale[i] + local[i] + (is_used[i] ? maybe[i] : 0);
})",
                                    R"(parallel("i") first_touch())");
  EXPECT_THAT(routine_of(compiled), AllOf(HasSubstr("&rows[i][j]"), HasSubstr("&is_used[i]"),
                                          HasSubstr("Out of reach from here: local"), HasSubstr("(void)w;"),
                                          HasSubstr("(void)maybe;"), Not(HasSubstr("scale"))));
}

TEST_F(FirstTouch, RefusesWhatItCannotFollow) {
  const auto with = [](const std::string& before, const std::string& recipe = "parallel('i')") {
    return compile("void kernel(int n, double *a) {\n" + before + "\nfor (int i = 0; i < n; i++) a[i] = 1; }",
                   recipe + " first_touch()");
  };
  EXPECT_THAT(with("if (n == 3 || n <= 0) return;"), IsAccepted());
  EXPECT_THAT(with("n -= 2;"), IsRefusedWith({"first_touch needs n", source_line(1)}));
  EXPECT_THAT(with("++a;"), IsRefusedWith({"no array", "pass a as a parameter"}));
  EXPECT_THAT(with("", ""), IsRefusedWith({"no array that threads divide"}));
  EXPECT_THAT(with("", "parallel('i', {schedule = 'dynamic'})"), IsRefusedWith({"which thread gets what"}));
  EXPECT_THAT(compile(R"(int rand(void);
void kernel(double *a) {
  const int n = rand();
  for (int i = 0; i < n; i++) a[i] = 1;
})",
                      "parallel('i') first_touch()"),
              IsRefusedWith({"first_touch needs n", source_line(3)}));
}

TEST_F(FirstTouch, SeesWhatAMacroAssignsAndNotWhatACommentSays) {
  const auto with = [](const std::string& before) {
    return compile("#define SHRINK n--\nvoid kernel(int n, double *a) {\n" + before +
                       "\nfor (int i = 0; i < n; i++) a[i] = 1; }",
                   "parallel('i') first_touch()");
  };
  EXPECT_THAT(with("SHRINK;"), IsRefusedWith({"first_touch needs n"}));
  EXPECT_THAT(with("// n = 3 is the least."), IsAccepted());
}

TEST_F(FirstTouch, ReachesPointersThatTheLoopSwaps) {
  const Compiled compiled = compile(R"(void kernel(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
      for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i + 1];
      double *old = a;
      a = b;
      b = old;
    }
  })",
                                    R"(parallel("i") first_touch())");
  EXPECT_THAT(routine_of(compiled), AllOf(HasSubstr("&a_b["), Not(HasSubstr("Out of reach"))));
}

}  // namespace
}  // namespace floe::test
