#pragma once
#include "polyhedral/kernel.h"

namespace floe {

[[nodiscard]] Kernel with_lifetimes(Kernel kernel);

}  // namespace floe
