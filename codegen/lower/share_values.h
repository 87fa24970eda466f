#pragma once
#include "ast/tree.h"

namespace floe {

/// Computes each value once: names what the statements of a block repeat, and takes invariants out of the
/// innermost loops. The C compiler cannot do this across stores, since it does not know the arrays apart.
[[nodiscard]] Stmt with_values_shared(const Stmt& code);

}  // namespace floe
