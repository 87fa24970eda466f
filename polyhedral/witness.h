#pragma once
#include "polyhedral/legality.h"

namespace floe {

/// Tells a violation by its smallest example: the sizes, the two iterations and the cell.
[[nodiscard]] Illegal explain(const Violation& violation, const std::string& command);

}  // namespace floe
