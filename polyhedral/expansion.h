// Expansion by live range: what each iteration writes before it reads needs no storage in common with others.
#pragma once
#include "polyhedral/footprint.h"
#include "polyhedral/nest.h"

namespace floe {

/// Gives each iteration of the loop its own copy of the array, which removes the array's dependences between
/// iterations. Last values that may be read later are copied out. Leaves the dependences to the caller.
/// Returns the copy, or throws a Refusal that says why there can be none.
Array expand_array(Kernel& kernel, int loop, const Array& array);

/// Whether the program declares it with subscripts, and needs none of its values after the region.
[[nodiscard]] bool is_local_array(const Array& array);

struct LocalArray {
  Array array;
  int loop = 0;  ///< The innermost loop whose iterations have one each, or 0 for the region.
};

/// Replaces a local array by a temporary whose subscripts are all left to contraction, expanded as far as
/// its live ranges allow, but by no more than `deepest` loops. Values from before the region are copied in.
/// Leaves the dependences to the caller. None, and no change, if it is not known which cells are touched.
[[nodiscard]] std::optional<LocalArray> expand_local_array(Kernel& kernel, const Array& array, int deepest);

/// What the accesses of one statement to the array may touch, together: instance to cells.
[[nodiscard]] isl::map cells_of(const Statement& statement, const Array& array,
                                const AccessFilter& chosen = {});

/// A superset of those cells that is simple for a stencil: the product of the values of each subscript.
[[nodiscard]] isl::map box_of(const Statement& statement, const Array& array);

/// { o -> s }: the cells through which the chosen accesses of these statements may see a value from before
/// iteration o of the first `depth` loops, as none of the statements has surely written them by then.
[[nodiscard]] isl::map exposed_cells(const std::vector<Placement>& group, const Array& array, int depth,
                                     const AccessFilter& chosen);

/// Expands every scalar in the innermost loops that allow it.
void expand_scalars(Kernel& kernel);

}  // namespace floe
