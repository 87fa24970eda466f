#pragma once
#include "transforms/selection.h"

namespace floe {

/// Reorders nested loops so that they stand in this order, outermost first. An imperfect nest is distributed
/// as far as needed; where the dependences forbid that, statements move into the inner loops instead.
[[nodiscard]] Transformed permute(Kernel kernel, const std::vector<Selection>& order);

}  // namespace floe
