#pragma once
#include "transforms/selection.h"

namespace floe {

/// Gives the loops one name, which then means all of them.
[[nodiscard]] Transformed rename(Kernel kernel, const std::vector<Selection>& loops, const std::string& name);

}  // namespace floe
