#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Where the lanes of a vector are rows that an inner loop updates in place, notes for each load which access
/// has just had its value, in the same lane or the next; see `Inheritance`.
[[nodiscard]] Kernel with_diagonals(Kernel kernel);

}  // namespace floe
