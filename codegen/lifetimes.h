#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Sets `CellFacts::lifetime` on the stores to each temporary that a vectorised innermost loop hands from one
/// iteration to later ones. Wherever a run of that loop is cut short or ends, only what it stored in that
/// many last iterations is still to be read.
[[nodiscard]] Kernel with_lifetimes(Kernel kernel);

}  // namespace floe
