#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Models a region: its loops and statements in source order, with scalars expanded and dependences derived.
[[nodiscard]] Kernel extract(const Region& region);

}  // namespace floe
