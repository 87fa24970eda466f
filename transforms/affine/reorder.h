// Moving loops past each other in a nest that need not be perfect.
#pragma once
#include <map>

#include "transforms/selection.h"

namespace floe {

/// By identity. Loops of lower rank belong further out.
using Ranks = std::map<int, int>;

/// Ranks 0, 2, 4, ... for the loops in this order, and 2k - 1 for any other that lies between them with k of
/// them around it: sorting leaves it where it is.
[[nodiscard]] Ranks ranks_for(const Kernel& kernel, const std::vector<Selection>& order);

/// A stable insertion sort of the ranked loops, which distributes a loop only where it must pass one of
/// several things in its body. Every loop between two ranked ones must have a rank.
void sort_loops(Kernel& kernel, Ranks ranks);

/// `reorder(kernel)`, or if that is illegal and this is not, `reorder` of the kernel with the nest of `loops`
/// made perfect: what stands beside an inner loop moves into an extra iteration at its start or end.
[[nodiscard]] Transformed reorder_nest(const Kernel& kernel, const std::vector<Selection>& loops,
                                       const std::function<Transformed(Kernel)>& reorder);

}  // namespace floe
