// Vectors of entries from a table that all lanes share.
#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// `table[i]` for each `i` of a vector of `int`, of at least 4 lanes.
[[nodiscard]] Expr gather(const Type& vector, const Expr& table, const Expr& indices);

/// The same. A table that surely exists and fills only a few 64-byte vectors is read whole, and permuted.
[[nodiscard]] Expr look_up(const Type& vector, const Expr& table, const Expr& indices);

}  // namespace floe::lower
