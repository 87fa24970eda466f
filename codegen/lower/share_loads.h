#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// Names each vector that consecutive statements load more than once, while they store only to vector
/// variables. The names are numbered through each block, so that no two of a block collide.
[[nodiscard]] Stmt share_loads(const Stmt& code);

}  // namespace floe::lower
