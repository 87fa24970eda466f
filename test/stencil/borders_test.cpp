// Border rules, swapped pointers and flat loops.
#include "test/support/compiled.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::Not;

/// A sweep from `a` to `b` with this body.
std::string sweep(const std::string& body, const std::string& helpers = "") {
  return helpers + R"(
void f(int n, int m, int r, float *b, const float *a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
)" + body +
         "\n    }\n}\n";
}

/// Sweeps from `now` to `next`, in a loop with this header and with this at the end of its body.
std::string steps(const std::string& header, const std::string& swap) {
  return "double *f(int steps, int n, double *old, double *now, double *next) {\n  " + header + R"( {
    for (int i = 1; i < n - 1; i++) next[i] = now[i - 1] + now[i + 1] - old[i];
)" + swap +
         "\n  }\n  return now;\n}\n";
}

constexpr auto kReassigned = R"(
  int left = j - 1, below = i + 1;
  if (left < 0) left = 0;
  if (below >= n) below = n - 1;
  b[i * m + j] = a[i * m + left] + a[below * m + j];)";

constexpr auto kPeriodicWindow = R"(
  float sum = 0;
  for (int u = -r; u <= r; u++)
    for (int v = -r; v <= r; v++) sum += a[((i + u) % n + n) % n * m + (j + v + m) % m];
  b[i * m + j] = sum;)";

constexpr auto kFlat = R"(void f(int w, int h, float *b, const float *a) {
  for (int p = 0; p < w * h; p++) {
    int y = p / w, x = p - y * w;
    b[p] = (x > 0 ? a[p - 1] : 0) + a[y < h - 1 ? p + w : p];
  }
})";

TEST(SplitBoundary, FoldsAClampThatReassignsItsIndex) {
  EXPECT_THAT(compile(sweep(kReassigned), "split_boundary()"),
              AllOf(Emits("= a[i * m + j - 1] + a[(i + 1) * m + j];"), RunsLikeSource()));
}

TEST(SplitBoundary, ReturnsTheInteriorForLaterCommands) {
  EXPECT_THAT(compile(sweep(kReassigned), "local i, j = split_boundary() vectorize(j) parallel(i)"),
              AllOf(Emits("*(floe_f32x8 *)&a_0[j - 1]"), Not(Emits("floe_make_f32x8("))));
}

TEST(SplitBoundary, CutsThePointLoopsOfParallelTiles) {
  EXPECT_THAT(compile(sweep(kReassigned), R"(tile({"i", "j"}, {4, 8}) parallel("ii") split_boundary())"),
              AllOf(Emits("j = floe_max(1, jj)"), RunsLikeSource()));
}

TEST(SplitBoundary, UnwrapsAWindowOfAnyRadius) {
  EXPECT_THAT(compile(sweep(kPeriodicWindow), "split_boundary()"),
              AllOf(Emits("sum += a[(i + u) * m + j + v];"), Emits("m is too small"), RunsLikeSource()));
}

TEST(SplitBoundary, LeavesNoSkippedTapInTheInterior) {
  const std::string source = sweep(R"(
    b[i * m + j] = 0;
    for (int v = -2; v <= 2; v++) {
      if ((unsigned)(j + v) >= (unsigned)m) continue;
      b[i * m + j] += a[i * m + j + v];
    })");
  EXPECT_THAT(compile(source, "split_boundary()"), Emits("for (long v = -2; v < 3; v++)"));
}

TEST(SplitBoundary, SeesThroughHelpersThatAssignOrReturnEarly) {
  const std::string source = sweep("b[i * m + j] = a[mirror(i - 2, n) * m + wrap(j - 1, m)];", R"(
static int mirror(int k, int n) { if (k < 0) return -k; if (k >= n) return 2 * n - 2 - k; return k; }
static int wrap(int k, int n) { int rest = k % n; if (rest < 0) rest += n; return rest; })");
  EXPECT_THAT(compile(source, "split_boundary()"), Emits("= a[(i - 2) * m + j - 1];"));
}

TEST(SplitBoundary, TestsThatAMaskedSizeIsAPowerOfTwo) {
  EXPECT_THAT(compile(sweep("b[i * m + j] = a[i * m + ((j - 1) & (m - 1))];"), "split_boundary()"),
              AllOf(Emits("= a[i * m + j - 1];"), Emits("is not a power of two")));
}

TEST(SplitBoundary, TakesNoRemainderByAnUnrelatedSizeForAWrap) {
  EXPECT_THAT(compile(sweep("b[i * m + j] = a[j % r];"), R"(split_boundary() parallel("i"))"),
              AllOf(IsAccepted(), Not(Emits("too small"))));
}

TEST(Pad, FillsAPeriodicHaloInEachTile) {
  const std::string source = sweep("b[i * m + j] = a[(i + n - 1) % n * m + j] + a[i * m + (j + 1) % m];");
  EXPECT_THAT(compile(source, R"(tile({"i", "j"}, {4, 8}) parallel("ii") pad("a", "jj"))"),
              AllOf(Emits("float a_padded[5][9];"), RunsLikeSource()));
}

TEST(Pad, FillsAConstantHalo) {
  EXPECT_THAT(compile(sweep("b[i * m + j] = (j > 0 ? a[i * m + j - 1] : 7) + a[i * m + j];"), R"(pad("a"))"),
              AllOf(Emits("] = (float)7;"), Emits("b[i * m + j] = a_padded["), RunsLikeSource()));
}

TEST(Pad, RefusesTwoRulesForOneCell) {
  EXPECT_THAT(compile(sweep("b[i * m + j] = a[i * m + (j + 1) % m] + a[i * m + (j < m - 1 ? j + 1 : j)];"),
                      R"(pad("a"))"),
              IsRefusedWith({"do not follow one border rule"}));
}

TEST(Pad, RefillsWhatATimeLoopRewrites) {
  constexpr auto kRing = R"(void f(int steps, int n, double *now, double *next) {
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) next[i] = now[(i + n - 1) % n] - now[(i + 1) % n];
    double *old = now; now = next; next = old;
  }
})";
  EXPECT_THAT(compile(kRing, R"(pad("now"))"), IsRefusedWith({"out of date", source_line(3)}));
  EXPECT_THAT(compile(kRing, R"(pad("now", "t") parallel("i"))"), RunsLikeSource());
}

TEST(FlatLoop, BecomesANestWithoutDivision) {
  EXPECT_THAT(compile(kFlat, R"(split_boundary() parallel("p") unroll("x", 1))"),
              AllOf(Emits("for (long x = 1; x < w; x++)"),
                    Emits("b[y * w + x] = a[y * w + x - 1] + a[y * w + x + w];"), RunsLikeSource()));
}

TEST(FlatLoop, CannotBecomeANestOnceTiled) {
  EXPECT_THAT(compile(kFlat, R"(tile({"p"}, {8}) split_boundary())"),
              IsRefusedWith({"cannot become a nest after tile", source_line(2)}));
}

TEST(Swaps, LeaveACountedLoopAndRestoreThePointers) {
  const std::string source =
      steps("for (int t = 1; t <= steps; t++)", "double *spare = old; old = now; now = next; next = spare;");
  EXPECT_THAT(compile(source, R"(parallel("i"))"), AllOf(Emits("old_now_next[3] = {old, now, next};"),
                                                         Emits("now = old_now_next["), RunsLikeSource()));
  EXPECT_THAT(compile(source, R"(parallel("t"))"), IsRefusedWith({source_line(3)}));
}

TEST(Swaps, InAPinnedLoopLeaveTheSweepParallel) {
  const std::string source =
      steps("while (steps-- > 0 && n % 7 != steps)", "double *t = now; now = next; next = t;");
  EXPECT_THAT(compile(source, R"(vectorize("i") parallel("i"))"),
              AllOf(Emits("now overlaps next"), RunsLikeSource()));
}

TEST(Swaps, AToggleIsTheParityOfTheTrip) {
  constexpr auto kToggle = R"(int f(int steps, int n, double u[2][n]) {
  int cur = 0;
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n; i++) u[1 - cur][i] = u[cur][i - 1];
    cur ^= 1;
  }
  return cur;
})";
  EXPECT_THAT(compile(kToggle, R"(parallel("i"))"), AllOf(Emits("= u[t % 2][i - 1];"), RunsLikeSource()));
}

TEST(Pad, RefusesAConstantThatTheElementsCannotHold) {
  const auto padded = [](const std::string& outside) {
    return compile(R"(#define F 0.5
    void edge(int n, const unsigned char in[n], double out[n]) {
      for (int i = 0; i < n; i++) out[i] = in[i] + (i > 0 ? in[i - 1] : )" +
                       outside + "); }",
                   R"(pad("in"))");
  };
  EXPECT_THAT(padded("0.0"), RunsLikeSource());
  EXPECT_THAT(padded("F"), IsRefusedWith({"constant border"}));
}

TEST(Pad, RefusesAVolatileArray) {
  EXPECT_THAT(compile(R"(void edge(int n, const volatile int in[n], int out[n]) {
    for (int i = 0; i < n; i++) out[i] = in[i > 0 ? i - 1 : 0]; })",
                      R"(pad("in"))"),
              IsRefusedWith({"in is volatile"}));
}

TEST(FlatLoop, BecomesANestForTimeTiles) {
  EXPECT_THAT(compile(R"(void heat(int steps, int w, int h, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
      for (int p = 0; p < w * h; p++) {
        int y = p / w, x = p % w;
        b[p] = x > 0 && y < h - 1 ? 0.5 * (a[p - 1] + a[p + w]) : a[p];
      }
      double *old = a;
      a = b;
      b = old;
    }
  })",
                      R"(time_tile("t", {4, 4, 8}))"),
              AllOf(RunsLikeSource(), Emits("floe_await(team")));
}

TEST(Borders, KeepTheTypeOfAChoiceThatTheyDecide) {
  constexpr auto kHalves = R"(void halves(int n, const int a[n], double out[n]) {
    for (int i = 0; i < n; i++) out[i] = (i > 0 ? a[i - 1] : 0.0) / 2;
  })";
  for (const char* recipe : {"split_boundary()", R"(pad("a"))"})
    EXPECT_THAT(compile(kHalves, recipe), AllOf(RunsLikeSource(), Emits("(double)a")));
}

}  // namespace
}  // namespace floe::test
