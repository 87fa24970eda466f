#pragma once
#include "transforms/selection.h"

namespace floe {

/// Cuts each loop over a grid, from `loop` inwards, into what comes before the interior, the interior and
/// what comes after; only the interior is cut further, so d dimensions give 2d + 1 pieces in the same order.
/// Each piece then loses the clamps, wraps and guards that its bounds decide. An empty selection stands for
/// the outermost loops. The result names the interior's loops over the grid, outermost first.
[[nodiscard]] Transformed split_boundary(Kernel kernel, const Selection& loop);

}  // namespace floe
