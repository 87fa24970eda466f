// How far beyond its own cells an overlapped tile must compute along one axis.
#pragma once
#include "transforms/stencil/sweeps.h"
#include "transforms/stencil/torus.h"
#include "transforms/storage/recompute.h"

namespace floe {

/// With r phases left in the tile, site k runs `slope * r + margins[k]` beyond one side of it: a trapezoid.
/// A flow from site j, d further out and e phases earlier, needs slope * e + margins[j] >= margins[k] + d.
struct Halo {
  std::int64_t slope = 0;
  std::vector<std::int64_t> margins = {};
};

struct AxisHalos {
  Dimensions dimensions;
  isl::set positions;  ///< Of all instances.
  std::optional<Torus> torus = {};
  Halo below = {};
  Halo above = {};
};

/// The least halos that hold the source of each of the flows, which go through `arrays`. If flows cross the
/// whole grid, they are measured on a torus. First moves each site's position to the subscript that it
/// writes, so that a cell has one owner. Refuses, with the flow as its reason, if no trapezoid is enough.
[[nodiscard]] AxisHalos find_halos(const Kernel& kernel, Sweeps& sweeps, int axis,
                                   const std::vector<Flow>& flows, const std::set<Array>& arrays);

/// The greatest distance on the torus between a site's position and a cell that it touches.
[[nodiscard]] std::int64_t radius_on_torus(const Sweeps& sweeps, int axis, const AxisHalos& halos);

}  // namespace floe
