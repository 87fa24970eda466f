#pragma once
#include "transforms/selection.h"

namespace floe {

/// Replaces perfectly nested loops by rising loops over the image of their values under a one-to-one map in
/// isl's notation, such as `{ [i, j] -> [i + j, j] }`. The result names the new loops. `names` may be empty.
[[nodiscard]] Transformed remap(Kernel kernel, const std::vector<Selection>& loops, const std::string& map,
                                const std::vector<std::string>& names);

}  // namespace floe
