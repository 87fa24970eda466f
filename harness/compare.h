// Comparing what two runs left in memory and what they printed.
#pragma once
#include <string_view>

#include "harness/harness.h"
#include "harness/layout.h"

namespace floe::harness {

/// The cells of a subject, as a driver writes them.
struct States {
  std::string_view before;
  std::string_view expected;
  std::string_view actual;
};

struct Comparison {
  std::optional<Difference> difference = {};  ///< The first.
  std::int64_t compared = 0;
  std::int64_t changed = 0;
  std::int64_t non_finite = 0;
};

/// How far reordered or contracted arithmetic may move a value, relative to it or to its array's typical one.
[[nodiscard]] double tolerance_for(const Subject& subject);

/// With a tolerance of 0 the bits must agree, but all NaNs are equal.
[[nodiscard]] Comparison compare_states(const Subject& subject, const Layout& layout, const States& states,
                                        double tolerance);

/// The first line that differs; words that are numbers may differ within the tolerance.
[[nodiscard]] std::optional<Difference> compare_printed(const std::string& expected,
                                                        const std::string& actual, double tolerance);

}  // namespace floe::harness
