// Where in memory the strips of a vectorised loop start.
#pragma once
#include "codegen/lower/facts.h"

namespace floe::lower {

/// Whether the cell moves along its row with the counter, and can be found before the loop starts.
[[nodiscard]] bool follows_counter(const Expr& cell, const Stmt& loop, const Variables& changed);

/// The lvalue whose vectors should be aligned: one of the array that the Range's `aligned` mark names, or
/// else one that it streams. Each iteration surely touches it, one cell further on. Null if there is none.
[[nodiscard]] Expr cell_to_align(const Stmt& loop);

/// How many cells lie between this one and the last boundary of `lanes` cells, a power of two.
[[nodiscard]] Expr lanes_past_boundary(const Expr& cell, const Expr& lanes);

}  // namespace floe::lower
