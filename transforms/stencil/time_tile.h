#pragma once
#include "transforms/selection.h"

namespace floe {

enum class TileShape : std::uint8_t {
  /// Parallelograms. The outermost axis is streamed, and threads take the strips along the others in turn.
  Wavefront,
  /// Diamonds along the outermost axis, cut off at the tile's height. Those of a row run in parallel.
  Diamond,
};

/// Cuts a time loop into tiles of `height` iterations, and its outermost axes into tiles of `sizes`. The
/// loops inside keep their counters and their order. The result names the control loops: that of time, those
/// of the axes and, for diamonds, that over their rows.
[[nodiscard]] Transformed time_tile(Kernel kernel, int time_loop, std::int64_t height,
                                    const std::vector<std::int64_t>& sizes, TileShape shape);

}  // namespace floe
