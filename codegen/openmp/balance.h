#pragma once
#include "ast/tree.h"

namespace floe {

/// Turns each parallel loop with the schedule "balanced" into one over the threads. Each of those finds by
/// bisection a stretch of the iterations that holds its share of the entries. The ragged loop inside tells
/// how many lie before an iteration. Without one, the threads take equal stretches.
[[nodiscard]] Stmt with_balanced_threads(const Stmt& code);

}  // namespace floe
