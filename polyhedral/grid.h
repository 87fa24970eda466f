// Loops that are mapped to a CUDA grid. The outermost such loop, with all that is in it, is one launch.
#pragma once
#include <array>

#include "polyhedral/nest.h"

namespace floe {

/// The threads of a block along x, y and z.
using BlockShape = std::array<int, 3>;

inline constexpr int kWarp = 32;
inline constexpr int kMostThreads = 1024;
inline constexpr std::array kAxisNames{"x", "y", "z", "column", "row"};

[[nodiscard]] inline bool is_mapped(const Loop& loop) { return loop.marks.grid.level != GridLevel::None; }
[[nodiscard]] inline bool is_over_blocks(const Loop& loop) {
  return loop.marks.grid.level == GridLevel::Block;
}
[[nodiscard]] inline bool is_over_threads(const Loop& loop) {
  return loop.marks.grid.level == GridLevel::Thread;
}
/// Whether some loop, at any depth, is chosen.
[[nodiscard]] bool has_loop(const Nodes& nodes, const std::function<bool(const Loop&)>& chosen);
[[nodiscard]] inline bool has_grid(const Kernel& kernel) { return has_loop(kernel.body, is_mapped); }

/// The depth of the launch's loop; the path's length if it has none.
[[nodiscard]] int launch_depth(const LoopPath& path);
/// The depth of the loop that is mapped to this axis; -1 if none is.
[[nodiscard]] int depth_of_axis(const LoopPath& path, GridLevel level, int axis);

/// The smallest block that holds the threads of each of the launch's loops.
[[nodiscard]] BlockShape block_shape(const Loop& launch);
[[nodiscard]] inline int threads_in(const BlockShape& shape) { return shape[0] * shape[1] * shape[2]; }

/// A loop's iterations, numbered without gaps.
struct Numbering {
  isl::pw_aff number;  ///< Of the values of the loops around it, and its own.
  /// All numbers lie from 0 to before this. Without it they have no constant bound, and may be negative.
  std::optional<std::int64_t> count;

  [[nodiscard]] isl::pw_aff of(const Statement& statement) const;
};
[[nodiscard]] Numbering numbering_of(const Kernel& kernel, const Loop& loop, int depth);

/// Refuses marks that no launch could follow, at the last loop of the path.
void check_grid_marks(const LoopPath& path);

}  // namespace floe
