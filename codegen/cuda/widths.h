// A GPU computes in 32 bits, so a kernel counts in a type `Index` that its launch chooses.
#pragma once
#include <set>

#include "ast/tree.h"

namespace floe::cuda {

/// Keeps 64 bits where 32 might not do whatever the sizes: in products of indices, and where a counter enters
/// the program's own arithmetic.
[[nodiscard]] Stmt with_wide_values(const Stmt& code);

/// The largest power of two L such that no index in the code leaves 32 bits while none of the `sizes` exceeds
/// L in magnitude. None if there is no useful one, as where indices come from data.
[[nodiscard]] std::optional<std::int64_t> limit_for_narrow_indices(const Stmt& code,
                                                                   const std::set<Variable>& sizes);

}  // namespace floe::cuda
