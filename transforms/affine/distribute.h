#pragma once
#include "transforms/selection.h"

namespace floe {

/// Makes one copy of the loop, which the result names, for each statement or loop in its body.
[[nodiscard]] Transformed distribute(Kernel kernel, const Selection& loop);

/// Makes just two copies: the second starts with the part of the body that holds the loop `inner`.
[[nodiscard]] Transformed distribute_at(Kernel kernel, const Selection& loop, const Selection& inner);

}  // namespace floe
