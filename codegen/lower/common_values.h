#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// Names the loads and the arithmetic that a block's own statements repeat. The block lies within one run of
/// `loop`, so a load that is steady there is shared across stores too.
[[nodiscard]] Stmt with_common_values_named(const Stmt& scope, int loop);

}  // namespace floe::lower
