// Finding the line that would make a refused command legal.
#pragma once
#include "polyhedral/legality.h"
#include "transforms/selection.h"

namespace floe {

/// A command with its arguments bound, so that it can be tried on other kernels.
struct Step {
  std::string command;
  std::function<Transformed(Kernel)> transform;
  std::vector<Selection> loops = {};  ///< Those that the recipe named.
  /// A milder form of the command, and how a recipe spells it.
  std::function<Transformed(Kernel)> fallback = {};
  std::string fallback_text = {};
};

/// Advice for a step on recipe line `line` that turned `before` into the illegal `after`. It has passed the
/// legality check together with the step. Empty if nothing that was tried has.
[[nodiscard]] std::string find_remedy(const Kernel& before, const Kernel& after, const Step& step,
                                      const Illegal& illegal, int line);

}  // namespace floe
