// Values that a step computes on the way, such as a factor for each row or the sums of columns. If one tile
// passed them to the next they would take storage along the whole grid, so each tile computes its own.
#pragma once
#include "transforms/stencil/axes.h"

namespace floe {

struct SideValues {
  std::set<Array> arrays;
  std::set<int> producers;  ///< The statements that write them, and nothing else.
  std::set<int> consumers;  ///< The others that read them.
};

/// The temporaries that stay within a step but pass from one point of the grid to another, with those that
/// they are computed from.
[[nodiscard]] SideValues find_side_values(const Kernel& kernel, const Axes& axes);

/// For each site, { instance -> (phase number, position) }. A producer is wherever a consumer needs it.
[[nodiscard]] std::vector<isl::map> whereabouts(const Kernel& kernel, int time_loop, const Sweeps& sweeps,
                                                const SideValues& side);

}  // namespace floe
