#pragma once
#include "transforms/selection.h"

namespace floe {

/// Permits the floating-point updates in a loop to be reordered, or with no loop, those of the whole region.
[[nodiscard]] Transformed reassociate(Kernel kernel, const Selection& loop);

}  // namespace floe
