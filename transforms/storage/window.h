#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Keeps of each local array with a level for every iteration of the loop just the k levels that are in use
/// together: subscript t becomes t mod k. An array that is declared in the loop's body has such levels too,
/// with k = 1. Dependences are derived anew, so later orders must respect the reuse. Arrays that may be read
/// after the region, or that have all their levels in use at once, stay as they are.
[[nodiscard]] Kernel with_time_windows(Kernel kernel, int time_loop);

}  // namespace floe
