#pragma once
#include "transforms/selection.h"

namespace floe {

/// Gives each iteration of the loop its own copy of a scalar or an array that it writes before it reads.
[[nodiscard]] Transformed expand(Kernel kernel, const std::string& array, const Selection& loop);

}  // namespace floe
