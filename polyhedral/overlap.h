// Which arrays must be shown not to overlap, and how their extents are found.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// The pairs of the program's arrays that the model takes to be apart, though C does not promise it.
[[nodiscard]] std::vector<std::pair<Array, Array>> pairs_to_test(const Kernel& kernel);

[[nodiscard]] bool has_alias(const Kernel& kernel, const Array& array);
[[nodiscard]] bool is_written_by_source(const Kernel& kernel, const Array& array);
/// Whether it lies in a named object whose size `sizeof` gives.
[[nodiscard]] bool has_declared_size(const Array& array);
/// The pointer or the object from which the array's cells are reached. It must have no rows.
[[nodiscard]] Expr base_address(const Array& array);
/// Whether its extent is neither a declared size nor an affine footprint, so that it must be probed.
[[nodiscard]] bool has_irregular_extent(const Kernel& kernel, const Array& array);

/// The loops, cut down to what notes each access to the arrays in its span. None if they would have to read
/// what the region writes.
[[nodiscard]] std::optional<Nodes> probe_of(const Kernel& kernel, const std::set<Array>& arrays);

/// With the source's statements, but the dependences as they are.
[[nodiscard]] Kernel source_kernel(Kernel kernel);

/// Sets `extent_probe` to the source's loops, cut down to what computes irregular subscripts and notes their
/// addresses in the arrays' spans. It only reads the program's memory. Where that cannot be done, because a
/// subscript depends on what the region writes, the arrays in question become aliases.
void plan_overlap_tests(Kernel& kernel);

}  // namespace floe
