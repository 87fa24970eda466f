#pragma once
#include "transforms/selection.h"

namespace floe {

/// Takes a fact about the parameters, in isl's notation, as known, and has the generated code test it on
/// entry.
[[nodiscard]] Transformed assume(Kernel kernel, const std::string& fact);

}  // namespace floe
