#include <gmock/gmock.h>

#include "ast/print.h"
#include "test/lower/lowered.h"

namespace floe {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr auto kTiledProduct = R"(
  for (long ir = 0; ir < n; ir += 6)
    for (long jr = 0; jr < n; jr += 8)
      for (long i = ir; i < min(ir + 6, n); i++)
        for (long j = jr; j < min(jr + 8, n); j++) {
          double c;
          c = C[i][j];
          for (long k = 0; k < n; k++) c += A[k][i] * B[k][j];
          C[i][j] = c;
        })";

const Marks kRegisterTile{{"jr", {.prefetches = {{"C", 1}}}},
                          {"i", {.unroll = 6, .jam = true}},
                          {"j", {.unroll = 2, .jam = true, .lanes = 4}},
                          {"k", {.unroll = 2}}};

TEST(LowerLoops, KeepsARegisterTileInNamedVectors) {
  EXPECT_TRUE(runs_like_source(kTiledProduct, kRegisterTile));
  const std::string code = to_c(lowered(kTiledProduct, kRegisterTile));
  EXPECT_THAT(code, HasSubstr("if (jr + 8 <= n) {"));
  EXPECT_THAT(code, HasSubstr("c_5_1 += A[k][ir + 5] * B_v1;"));
  EXPECT_THAT(code, HasSubstr("floe_prefetch((double *)C, "));
}

TEST(LowerLoops, UnrollsAShortLoopInFull) {
  EXPECT_THAT(to_c(lowered("for (long i = 0; i < 3; i++) x[i] = 0;", {{"i", {.unroll = 4}}})),
              Not(HasSubstr("for")));
}

TEST(LowerLoops, SharesTheCommonPartOfTrianglesAndGuards) {
  constexpr auto kTriangles = R"(
    for (long i = 0; i < n; i++) {
      double t = x[i];
      for (long k = i + 1; k < min(n, 2 * i); k++) t = t * 0.5 + A[k][i];
      for (long k = i; k > n - i - 1; k--) C[k][i] += B[k][i];
      if (i > 2 && i < n - 3)
        for (long k = 0; k < n; k += 3) t -= B[k][i];
      if (i < 9) t += 1; else t *= y[i];
      y[i] = t;
    })";
  EXPECT_TRUE(runs_like_source(kTriangles, {{"i", {.unroll = 3, .jam = true}}}));
  EXPECT_TRUE(runs_like_source(kTriangles, {{"i", {.unroll = 2, .jam = true, .lanes = 4}}}));
}

TEST(LowerLoops, CopiesARunWholeEvenIfAGuardOpensInsideIt) {
  EXPECT_TRUE(runs_like_source(R"(
    for (long i = 1; i < n; i++) {
      x[i] = y[i - 1];
      if (n > 3) {
        y[i] = x[i] * 0.5;
        for (long k = 0; k < n; k++) A[i][k] = 0;
      }
    })",
                               {{"i", {.unroll = 2, .jam = true}}}));
}

TEST(LowerLoops, ConvertsAndRoundsAsTheScalarCodeDoes) {
  EXPECT_TRUE(runs_like_source(R"(
    for (long i = n - 1; i > -1; i--) {
      f[i] = 1.3f * f[i] + 0.1 * x[n - 1 - i] + (int)i;
      f[i] *= 0.1;
      u[i] += u[i] / 3 - (x[i] < f[i]) + !v[i];
      u[i] >>= 1;
      y[n - 1 - i] = -0.0;
      A[i][0] = fmax(sqrt(fabs(x[place[i]])), exp(f[i])) + abs(place[i] - 9) + fminf(sqrtf(fabsf(f[i])), 2);
      B[0][i] = min(i, 5) + (long double)x[i] / 3;
    })",
                               {{"i", {.lanes = 8}}}));
}

TEST(LowerLoops, DoesNothingRiskyInAnInactiveLane) {
  constexpr auto kConditions = R"(
    for (long i = 0; i < n; i++) {
      int q;
      if (v[i] != 0 && v[i] < 1000) q = 1000 / v[i] + v[i] * 9; else q = u[i] > 9 || x[i] > 0;
      if (q > 3) {
        double t = i + 1 < n ? x[i + 1] : n > 40 ? x[40] : 0;
        if (t < 0) y[i] = t; else { f[i] += 1; u[i]++; }
        total += q;
      }
      _Bool is_near = v[i] >= 0 && v[i] < n;
      A[0][i] = is_near ? x[v[i]] : q;
      if (i % 3 == 1) B[0][i - 1] = v[i] > 0 && v[i] < 31 ? 1 << v[i] : -1;
    })";
  EXPECT_TRUE(runs_like_source(kConditions, {{"i", {.lanes = 4}}}));
  EXPECT_TRUE(runs_like_source(kConditions, {{"i", {.unroll = 2, .lanes = 16}}}));
}

TEST(LowerLoops, KeepsTheOrderOfUpdatesThatMayNotBeReordered) {
  EXPECT_TRUE(
      runs_like_source(R"(
    for (long i = 0; i < n; i += 2) {
      s = s + x[i] * f[i] + 0.3;
      y[place[i]] += x[i] * 2;
      total = u[i] > total ? u[i] : total;
    }
    for (long j = 0; j < n; j++) total -= place[j] * u[j];)",
                       {{"i", {.unroll = 2, .lanes = 4, .stride = 2}}, {"j", {.unroll = 3, .lanes = 4}}}));
}

TEST(LowerLoops, RunsWhatHasNoVectorFormLaneByLane) {
  EXPECT_TRUE(runs_like_source(R"(
    for (long i = 0; i < n; i++) {
      double t[3], z = x[i];
      const double *row = A[i];
      for (long k = 0; k < 3; k++) t[k] = z * k;
      while (z > 1) z /= 2;
      if (z > -12)
        for (long k = 0; k < n; k++) z += row[k];
      y[i] = t[place[i] % 3] + t[1] + z + (n > 5 ? 1.5f : i);
      if (n > 2) {
        double sized[i % 3 + 1];
        sized[i % 3] = z;
        x[i] = sized[i % 3];
      }
    })",
                               {{"i", {.unroll = 2, .jam = true, .lanes = 2}}}));
}

TEST(LowerLoops, RefusesToProduceEndlessCode) {
  const LoopMarks huge{.unroll = 200, .jam = true};
  EXPECT_THROW((void)lowered("for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) A[i][j] = 0;",
                             {{"i", huge}, {"j", huge}}),
               Refusal);
}

}  // namespace
}  // namespace floe
