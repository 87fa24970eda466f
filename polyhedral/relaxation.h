// Simpler sets and functions, for uses that need not be exact. Exactness costs most at tiny sizes.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// A superset of `iterations(nodes, count)` with its strides but no other divisions; convex if it can be.
[[nodiscard]] isl::set relaxed_iterations(const Nodes& nodes, int count, const isl::set& context);

/// The one affine piece of a function that applies when all parameters are large, on the whole of its space.
[[nodiscard]] isl::pw_aff general_piece(const isl::pw_aff& function);

}  // namespace floe
