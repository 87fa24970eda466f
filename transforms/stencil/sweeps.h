// The body of a time loop, seen as sweeps over a grid.
#pragma once
#include <map>

#include "transforms/selection.h"

namespace floe {

/// Where a statement's instances lie in time and space. The functions are of its instances.
struct Site {
  Placement place;   ///< In the whole kernel.
  isl::pw_aff step;  ///< The time loop's iterations, numbered from 0.
  /// The iteration, from 0, of a short loop between time and space, such as that over red and black.
  isl::pw_aff phase;
  /// For each axis, the value of the loop along it, or else the subscript. None if it has neither, as a
  /// scalar that is set once in a step. Up to a constant, statements that touch one cell agree on it.
  std::vector<std::optional<isl::pw_aff>> position;
  std::vector<const Loop*> axis_loops;  ///< For each axis, the loop around it that runs along it, or null.
};

struct Sweeps {
  std::vector<Site> sites;  ///< Of the statements in the time loop, in the order of the text.
  std::vector<Loop> axes;   ///< A loop along each, without its body.
  std::int64_t phases = 1;  ///< Every site's phase is less.

  /// Of the statement's site. Past the last if it stands outside the time loop.
  [[nodiscard]] std::size_t index_of(const Placement& place) const {
    return static_cast<std::size_t>(place.position - sites.front().place.position);
  }
};

/// The axes are the first `rank` loops of the deepest nest along which its subscripts move; the other nests
/// are matched with them through the arrays that they share. Refuses if there are fewer, or if the time loop
/// is pinned. The result points into the kernel.
[[nodiscard]] Sweeps sweeps_of(const Kernel& kernel, int time_loop, int rank);

}  // namespace floe
