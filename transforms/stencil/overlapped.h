#pragma once
#include "transforms/selection.h"

namespace floe {

/// Cuts the time loop into tiles of `height` steps, and space into tiles of `sizes` along its outermost axes.
/// A tile copies in its cells and a halo, runs all the steps on that copy over a range that shrinks to its
/// own cells, and writes those back. It reads what its neighbours overwrite from a snapshot, so the tiles of
/// one height are independent, and their loops are made parallel. The result names the control loops, time
/// first.
///
/// On a periodic grid the halo wraps around, under the requirement that the grid is no shorter than the halo.
/// Refuses sweeps whose halo has no bound, such as Gauss-Seidel's.
[[nodiscard]] Transformed overlapped_time_tile(Kernel kernel, int time_loop, std::int64_t height,
                                               const std::vector<std::int64_t>& sizes);

}  // namespace floe
