// One run of a recipe on one region.
#pragma once
#include "recipes/names.h"
#include "recipes/program.h"
#include "recipes/remedies.h"

namespace floe {

struct Session {
  const LoadOptions& options;
  Kernel kernel;
  int region_index = 0;  ///< Among those of the file.
  Past past = {};
  std::set<std::string> params = {};  ///< The names that the recipe has declared.
  int open_trials = 0;                ///< Calls of `try` under way.

  /// Transforms the kernel, checks the result and only then keeps it. Gives handles to what was made, or
  /// else to the step's own loops.
  Values apply(const Step& step, const Location& line);

  /// Returns to an earlier kernel. Handles made since are stale from then on.
  void roll_back(Kernel earlier, const Location& line);

  [[nodiscard]] std::ostream& output() const;
};

}  // namespace floe
