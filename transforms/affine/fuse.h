#pragma once
#include "transforms/selection.h"

namespace floe {

/// Joins sibling loops, matching equal values. The result names the joined loop.
[[nodiscard]] Transformed fuse(Kernel kernel, const std::vector<Selection>& loops);

}  // namespace floe
