// What the query `stencil` and `show` tell about a stencil.
#pragma once
#include "recipes/value.h"
#include "transforms/stencil/recognition.h"

namespace floe {

/// As in `in: box of 9 points, radius (y: 1, x: 1), invariant coefficients, symmetric in y, x`.
[[nodiscard]] std::string field_text(const StencilField& field);

/// Nil if there are no fields.
[[nodiscard]] Value stencil_value(const std::vector<StencilField>& fields);

}  // namespace floe
