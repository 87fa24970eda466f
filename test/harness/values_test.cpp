#include "harness/values.h"

#include <gtest/gtest.h>

#include "polyhedral/isl.h"

namespace floe::harness {
namespace {

double count(const std::string& set, std::int64_t n) {
  return count_points(instantiate(isl::set(isl_context(), set), {{"n", n}}), Accuracy::Fine);
}

TEST(CountPoints, IsExactForBoxesAndSmallSets) {
  EXPECT_EQ(count("[n] -> { [i, j, k] : 0 <= i, j, k < n }", 100000), 1e15);
  EXPECT_EQ(count("[n] -> { [i, j] : 0 <= j <= i < n }", 20), 210);
  EXPECT_EQ(count("[n] -> { [i, j] : 0 <= i, j < n and i mod 3 = 1 }", 3000), 3e6);
  EXPECT_EQ(count("[n] -> { [i] : 0 <= i < n }", 0), 0);
}

TEST(CountPoints, IsCloseForALargePyramid) {
  const double exact = 1499.0 * 1500 * 2999 / 6;
  EXPECT_NEAR(count("[n] -> { [k, i, j] : 0 <= k < i, j < n }", 1500), exact, exact / 1000);
}

}  // namespace
}  // namespace floe::harness
