// Choosing the coordinates in which a time loop's dependences are short.
#pragma once
#include "polyhedral/links.h"
#include "transforms/stencil/sweeps.h"

namespace floe {

/// The least and the greatest position on an axis, as functions of the parameters. They need only be right
/// for large sizes, since any value gives a legal order.
struct Ends {
  isl::pw_aff low;
  isl::pw_aff high;
};

[[nodiscard]] Ends ends_of(const Sweeps& sweeps, int axis);

/// Requires that a source or a receiver at a run-time position lies within `border` of a swept point. The
/// loops over tiles would otherwise need a case for each way in which it can lie outside.
void keep_points_on_the_grid(Kernel& kernel, const Sweeps& sweeps, std::int64_t border);

struct Axes {
  Sweeps sweeps;
  std::vector<Link> links;  ///< Within the time loop.
};

/// The sweeps, with a position for every site on every axis, which rises as its loop runs.
///
/// A statement that has none goes to the start of the axis or, if it needs what the sweeps before it compute,
/// to the end. An axis whose ends depend on each other, as in a periodic grid, is folded in the middle: the
/// position becomes the distance from the nearer end, and its loops are cut in two there.
[[nodiscard]] Axes lay_out_axes(Kernel& kernel, int time_loop, int rank);

}  // namespace floe
