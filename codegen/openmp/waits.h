// Which steps of other threads a step must wait for.
#pragma once
#include "codegen/openmp/teams.h"

namespace floe {

/// One coordinate of a step. In the order of their coordinates, steps run as one thread would run them.
struct Level {
  int depth = 0;
  /// 0 for the place of a loop among those in the same body. Otherwise the level numbers the iterations of
  /// the loop at `depth`, which lie this far apart.
  std::int64_t stride = 0;
  bool is_dealt = false;  ///< A step's thread is the sum of these coordinates, modulo the number of threads.
};

/// Before the step at u runs, the thread of u - distance must have passed u - distance.
struct Wait {
  /// It lacks the inner levels if that thread must have finished all steps that share the outer ones.
  std::vector<std::int64_t> distance;
  std::vector<std::int64_t>
      turns;  ///< The distance on the dealt levels alone. Empty if all threads must pass.
};

/// `steps` has the iterations in which each of the team's steps reports, with or without work. No two of them
/// get the same coordinates.
[[nodiscard]] std::vector<Level> levels_of(const Team& team, const std::vector<isl::set>& steps);

/// The coordinates of a statement's instances, given the values of the loops on the path to their step.
[[nodiscard]] std::vector<isl::pw_aff> step_coordinates(const std::vector<Level>& levels,
                                                        const LoopPath& path,
                                                        const std::vector<isl::pw_aff>& values);

/// Each thread runs its steps in order, so one wait for the latest step that a neighbour holds covers all
/// dependences on that neighbour. Every distance is positive, so the earliest unfinished step can always run.
[[nodiscard]] std::vector<Wait> waits_of(const Kernel& kernel, const Team& team,
                                         const std::vector<Level>& levels);

}  // namespace floe
