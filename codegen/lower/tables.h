// Vectors of entries from a table that all lanes share.
#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// `table[i]` for each `i` of a vector of `int`, of at least 4 lanes.
[[nodiscard]] Expr gather(const Type& vector, const Expr& table, const Expr& indices);

/// The same for indices of 1, 2 or 4 bytes that lie side by side in memory from the lvalue `first` on.
[[nodiscard]] Expr gather_listed(const Type& vector, const Expr& table, const Expr& first);

/// `gather` again. A table that surely exists and fills only a few 64-byte vectors is read whole, and
/// permuted.
[[nodiscard]] Expr look_up(const Type& vector, const Expr& table, const Expr& indices);

}  // namespace floe::lower
