// Progress counters, in place of barriers, for the threads of dealt loops.
#pragma once
#include "codegen/scan.h"

namespace floe {

struct WithProgress {
  Kernel kernel;  ///< With statements that pick a thread's tiles, report its progress and wait for others.
  Frames frames;  ///< What goes around the outermost loop of each team.
  Stmt counters;  ///< Declares them, for the start of the region.
};

[[nodiscard]] WithProgress with_progress_counters(const Kernel& kernel);

}  // namespace floe
