#pragma once
#include "transforms/selection.h"

namespace floe {

/// Cuts each loop into tiles of `sizes` iterations. The control loops, which the result names, count the
/// tiles' first values and go, in the order given, just outside the outermost of the loops. `names` may be
/// empty.
[[nodiscard]] Transformed tile(Kernel kernel, const std::vector<Selection>& loops,
                               const std::vector<std::int64_t>& sizes, const std::vector<std::string>& names);

/// What the loops' control loops are called by default: `ii`, `iii`, `row_tile`.
[[nodiscard]] std::vector<std::string> control_names(const Kernel& kernel,
                                                     const std::vector<Selection>& loops);

}  // namespace floe
