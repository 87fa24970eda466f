#pragma once
#include "polyhedral/kernel.h"

namespace floe {

[[nodiscard]] Kernel with_steady_loads(Kernel kernel);

}  // namespace floe
