// How much of a temporary is in use at one time, in the kernel's present order.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// Whether threads may be in different iterations of the loop at once, because it or one inside it is dealt.
[[nodiscard]] bool has_dealt_loop(const Loop& loop);

/// A superset without the existential variables that projection leaves, which would slow every later step.
[[nodiscard]] isl::map simplified(const isl::map& map);

/// The map or, if it has many convex parts, a convex superset. Questions about pairs of cells take
/// time in the square of the number of parts.
[[nodiscard]] isl::map outline_of(const isl::map& map);

/// Whether the subscript changes while only the loop at `depth` does.
[[nodiscard]] bool moves_along(const Statement& statement, const isl::map& subscript, int depth);

/// A modulus k for one subscript of the array, such that cells whose subscripts differ by a multiple of k are
/// never in use together while the sibling `nodes` run once; they lie in `depth` loops.
///
/// Call all cells with one value of the subscript a row. A row is in use from its first access to its last.
/// Time is the order of the nodes and, within each, that of the sequential outer loops around all its
/// accesses. Whatever those leave open counts as simultaneous, and so do the iterations of a jammed strip.
/// Then k is one more than the greatest distance between two rows in use together; none if that is above
/// `limit`.
[[nodiscard]] std::optional<std::int64_t> rolling_modulus(const Kernel& kernel,
                                                          const std::vector<const Node*>& nodes, int depth,
                                                          const Array& array, int dimension,
                                                          std::int64_t limit);

}  // namespace floe
