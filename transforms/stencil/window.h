// The small loops inside the loops over a grid, which visit the neighbours of one point.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// 15 x 15 x 15 points: C compilers take minutes over more.
inline constexpr std::size_t kMostVisits = 3375;

/// How many of the loops around the statement run over the grid. Each of the others makes a few trips, in
/// which something accumulates.
[[nodiscard]] int grid_depth(const Placement& place);

/// A statement in one trip of those loops.
struct Visit {
  const Statement* origin = nullptr;
  Statement statement;  ///< Its space is the origin's without the counters of those loops.
};

/// What a node in the body of the loop at `depth - 1` runs at each point, in order. None unless that is the
/// same at every point.
[[nodiscard]] std::optional<std::vector<Visit>> unrolled(const Kernel& kernel, const Node& node, int depth);

}  // namespace floe
