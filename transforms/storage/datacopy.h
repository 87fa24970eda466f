#pragma once
#include "transforms/selection.h"

namespace floe {

struct CopyOptions {
  /// A one-to-one map in isl's notation from the array's subscripts to the copy's, such as
  /// `{ [k, j] -> [floor(j / 8), k, j mod 8] }`. Empty keeps their order.
  std::string layout = {};
  int padding = 0;        ///< Unused elements after each row.
  std::string name = {};  ///< Of the copy; empty for `ARRAY_copy`.
  /// Of an array that its CUDA launch only reads, all of the convex hull that exists is copied, which takes
  /// fewer tests.
  bool fills_box = false;
};

/// Inside each iteration of the loop, works on a contiguous copy of the cells that it touches through `what`:
/// an array (`B`) or one of its references (`A[i][k]`). The result names the loops that copy in, outermost
/// first, then those that copy out, and the statements in them.
[[nodiscard]] Transformed datacopy(Kernel kernel, const std::string& what, const Selection& loop,
                                   const CopyOptions& options);

/// Holds in a variable each element of `what` that an iteration of the loop touches again and again.
[[nodiscard]] Transformed scalar_replace(Kernel kernel, const std::string& what, const Selection& loop);

}  // namespace floe
