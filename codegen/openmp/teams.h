// The nests that one team of threads runs without a barrier.
#pragma once
#include <set>

#include "polyhedral/nest.h"

namespace floe {

/// All that the loop at `depth` holds lies in steps of dealt loops, which are nested alike.
struct Team {
  int depth = 0;
  int tile_depth = 0;           ///< Of the innermost dealt loops. One thread runs an iteration of those.
  std::vector<LoopPath> steps;  ///< To each loop at whose iterations threads report and wait.

  [[nodiscard]] const Loop& root() const { return *steps.front()[depth]; }
  [[nodiscard]] int step_depth() const { return static_cast<int>(steps.front().size()) - 1; }
};

/// Whether it is dealt, and no loop inside it is.
[[nodiscard]] bool is_innermost_dealt(const Loop& loop);

/// Each team reaches as far out as it can. It stays inside the loops in `scopes`, whose iterations reuse
/// storage that the threads share.
[[nodiscard]] std::vector<Team> find_teams(const Kernel& kernel, const std::set<int>& scopes);

}  // namespace floe
