#pragma once
#include "ast/tree.h"

namespace floe {

/// Carries out the `unroll`, `jam`, `lanes` and `prefetches` marks of every Range in the tree.
/// The marks have been proved legal; `parallel` and its options stay on the main loop of each.
[[nodiscard]] Stmt lower_loops(const Stmt& code);

}  // namespace floe
