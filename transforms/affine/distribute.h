#pragma once
#include "transforms/selection.h"

namespace floe {

/// Makes one copy of the loop, which the result names, for each statement or loop in its body.
[[nodiscard]] Transformed distribute(Kernel kernel, const Selection& loop);

}  // namespace floe
