#pragma once
#include "transforms/selection.h"

namespace floe {

/// Runs the loop's iterations `amount` later: i becomes i + amount, or i - amount if it counts down.
[[nodiscard]] Transformed shift(Kernel kernel, const Selection& loop, std::int64_t amount);

/// Makes the loop count its value plus factor * (each of some loops around it), and renames it unless `name`
/// is empty. The order is unchanged, but a distance (a, b) becomes (a, b + factor * a).
[[nodiscard]] Transformed skew(Kernel kernel, const Selection& loop,
                               const std::vector<std::pair<Selection, std::int64_t>>& factors,
                               const std::string& name);

/// Makes the loop count `factor` times its value, so that it steps by that much.
[[nodiscard]] Transformed scale(Kernel kernel, const Selection& loop, std::int64_t factor);

/// Runs the loop through the same values backwards.
[[nodiscard]] Transformed reverse(Kernel kernel, const Selection& loop);

}  // namespace floe
