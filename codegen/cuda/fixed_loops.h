#pragma once
#include <map>

#include "ast/tree.h"

namespace floe::cuda {

/// Registers have no addresses, so a loop that subscripts them must be unrolled. Such a loop, and any that is
/// marked and short, gets a constant range with its bounds as a test inside. A nest of them then gets a
/// second version, for the threads that pass all its tests. `threads` has the last value of each coordinate
/// of a thread.
[[nodiscard]] Stmt with_fixed_loops(const Stmt& code, const std::map<Variable, std::int64_t>& threads);

/// Turns what is left of the marks into `#pragma unroll`.
[[nodiscard]] Stmt with_unroll_pragmas(const Stmt& code);

}  // namespace floe::cuda
