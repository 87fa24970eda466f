#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// Computes what unrolling has made constant, with the rounding that C gives it, and drops the branches that
/// this rules out. Constants that the source spells out stay as it has them.
[[nodiscard]] Stmt with_constants_folded(const Stmt& code);

}  // namespace floe::lower
