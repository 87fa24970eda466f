// Cases that the random test once found, cut down.
#include <gmock/gmock.h>

#include "test/property/run_cases.h"

namespace floe::property {
namespace {

void expect_same(const Nest& nest, const std::string& recipe) {
  std::vector<Case> cases = {transform(nest, recipe)};
  run_cases(cases, {"-O1"});
  EXPECT_EQ(cases.front().failure, "") << cases.front().output;
}

TEST(RunCases, NoticesAWrongOutput) {
  std::vector<Case> cases = {transform({"for (int i = 0; i < n; i++) x[i] += y[i];\n"}, R"(reverse("i"))")};
  std::string& output = cases.front().output;
  output.replace(output.find("+= y"), 1, "-");
  run_cases(cases, {"-O0"});
  EXPECT_THAT(cases.front().failure, testing::HasSubstr("element 0 of x"));
}

TEST(Regression, CollapseStopsAtALoopThatIsNotRectangular) {
  expect_same({R"(
    for (int i = 0; i < n; i++)
      for (int j = 0; j < i; j++) A[i][j] += y[j];
  )"},
              R"(parallel("i", {collapse = 2}))");
}

TEST(Regression, CollapseDoesNotReachPastALoopOfOneTrip) {
  const Case result = transform({R"(
    for (int i = 0; i < n; i++)
      for (int j = 0; j < 1; j++)
        for (int k = 0; k < m; k++) A[i][k + 1] += A[i][k];
  )"},
                                R"(parallel("i", {collapse = 2}))");
  EXPECT_EQ(result.failure, "");
  EXPECT_EQ(result.output.find("collapse"), std::string::npos) << result.output;
}

TEST(Regression, CopyInAScaledLoop) {
  expect_same({R"(
    for (int i = 0; i < 5; i++)
      for (int j = n - 1; j >= 0; j--)
        for (int k = 0; k < n; k += 2) A[w - 1 - i][k] = A[j][i + 1] * y[j];
  )"},
              R"(scale("j", 2) datacopy("A", "k"))");
}

TEST(Regression, TemporaryThatOnlySomeCopiesOfTheBodyRead) {
  expect_same({R"(
    for (int i = 0; i < n; i++) {
      t = y[i];
      if (i > 3) x[i] = t;
    }
  )"},
              R"(shift("i", 1))");
}

TEST(Regression, UnreadTemporaryThatAnotherCopyHides) {
  expect_same({.region = R"(
    for (int i = 0; i < n - 1; i++)
      if (i < 2 || m % 3 == 1) s = y[i];
      else x[i] = y[i];
  )",
               .live = {"s"}},
              R"(scale("i", 3))");
}

TEST(Regression, CopyOfACopyIsNotFilledBeforeThatIs) {
  expect_same({R"(
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) A[i + 2][j] += A[i][j];
  )"},
              R"(datacopy("A", "j") datacopy("A_copy", "j"))");
}

TEST(Regression, CopyIsNotFilledWithWhatAnInnerLoopOverwrites) {
  expect_same({R"(
    for (int i = 0; i < n; i++)
      for (int k = 0; k < 5; k++) x[i] += A[i][1];
  )"},
              R"(datacopy("A", "k") datacopy("A_copy", "i"))");
}

TEST(Regression, NoCopyHoldsATemporaryOfEveryTripOfAPinnedLoop) {
  const Case result = transform({R"(
    for (int i = 0; i < n; i++)
      for (int k = 0; k < pick[i]; k++) {
        t = y[k];
        x[i] += t;
      }
  )"},
                                R"(datacopy("t", "i"))");
  EXPECT_THAT(result.failure, testing::HasSubstr("no known size"));
}

TEST(Regression, CopyInATileKeepsWhatAPinnedLoopDoesNotWrite) {
  expect_same({R"(
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) {
        if (C[i][j] > 3) break;
        row[i] = y[j];
      }
    for (int k = 0; k < n; k++) x[k] = row[k];
  )"},
              R"(tile({"i"}, {4}) datacopy("row", "i"))");
}

TEST(Regression, WriteUnderATestInAnotherIterationCoversNoRead) {
  expect_same({R"(
    for (int i = 0; i < n; i++)
      if (y[i] > 3) {
        if (i % 2 == 0) t = y[i];
        for (int j = 0; j < i % 2; j++) x[i] = t;
      }
  )"},
              R"(tile({"i"}, {2}) try(function() expand("t", "ii") end))");
}

TEST(Regression, ScaledLoopKeepsItsStep) {
  const Case result = transform({"for (int i = 0; i < n; i++) x[i] = y[i];\n"}, R"(scale("i", 3))");
  EXPECT_NE(result.output.find("i += 3"), std::string::npos) << result.output;
}

}  // namespace
}  // namespace floe::property
