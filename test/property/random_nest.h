#pragma once
#include <array>

#include "test/property/dice.h"

namespace floe::property {

/// A function `kernel` with the parameters that `run_cases` passes, in which `#pragma scop` encloses
/// `region`.
struct Nest {
  std::string region;
  /// Of the elements of the arrays A[w][w], B[w * w] (flat), C[w][w], x[w] and y[w], and of the scalars. C
  /// and y are only read.
  std::array<std::string, 6> types = {"double", "double", "double", "double", "double", "double"};
  /// What is read after the region, of the scalars s and t, the local array's `row[1]` and the counters i, j,
  /// k.
  std::vector<std::string> live = {};
  bool is_exact = false;  ///< The data are small integers, so sums are the same in any order.

  [[nodiscard]] std::string source() const;
};

/// A nest that is defined, given -fwrapv, for all sizes that `run_cases` tries.
[[nodiscard]] Nest random_nest(Dice& dice);

}  // namespace floe::property
