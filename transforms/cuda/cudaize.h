#pragma once
#include "transforms/selection.h"

namespace floe {

/// Each list starts with the x axis.
struct GridChoice {
  std::vector<Selection> blocks;
  std::vector<Selection> threads;
  /// The threads along each axis, which take the iterations in turn. Default: one for each iteration.
  std::vector<std::int64_t> sizes;
  int resident = 0;  ///< See GridMark.
};

/// Marks the loops, and takes the region's OpenMP marks away.
[[nodiscard]] Transformed cudaize(Kernel kernel, const GridChoice& choice);

/// Maps what the recipe has not: a nest outside any launch gets a grid, and one inside a block its threads,
/// as far as their loops are parallel.
[[nodiscard]] Kernel with_whole_region_mapped(Kernel kernel);

}  // namespace floe
