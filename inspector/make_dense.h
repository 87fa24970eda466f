#pragma once
#include "transforms/selection.h"

namespace floe {

/// Gives the index that a loop's entries hold a loop of its own, outside theirs:
///
///     for j: y[i] += a[j] * x[col[j]]     becomes     for k: for j: if (k == col[j]) y[i] += a[j] * x[k]
///
/// The new loop can be tiled, skewed and permuted like any other, but has no bounds until it is compacted.
/// Where there are several indices, `by` names the array that holds one, or that it subscripts.
[[nodiscard]] Transformed make_dense(Kernel kernel, const Selection& loop, const std::string& name,
                                     const std::string& by);

}  // namespace floe
