#pragma once
#include <set>

#include "transforms/selection.h"

namespace floe {

/// Computes, inside each iteration of the loop, the part of these arrays that the iteration reads, in storage
/// of its own. The statements that write them move there with the loops and scalars that they need. What is
/// needed elsewhere or later is still written, once. The result names the loops around the moved statements,
/// in the order of the text, and those statements.
[[nodiscard]] Transformed compute_at(Kernel kernel, const std::set<Array>& stages, const Selection& loop);

/// The arrays of this name that the region writes.
[[nodiscard]] std::set<Array> written_arrays_named(const Kernel& kernel, const std::string& name);

}  // namespace floe
