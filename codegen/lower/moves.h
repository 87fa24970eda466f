// Vectors that do not go to or from memory in one plain piece.
#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// The cell and every second one after it. The cells between them are read too.
[[nodiscard]] Expr every_other(const Type& vector, const Expr& cell);

/// The lanes of `low` from this one on, then the first lanes of `high`.
[[nodiscard]] Expr shifted(const Expr& low, const Expr& high, std::int64_t lanes);

/// The vector's value, which the C compiler may not fetch again from where it came.
[[nodiscard]] Expr in_register(const Expr& vector);

/// Whether `streaming_store` exists for vectors of this type.
[[nodiscard]] bool can_stream(const Type& vector);
/// Stores consecutive vectors from `cell` on. If `is_on` and a cache line starts `shift` cells after `cell`,
/// they bypass the cache, and only those cells are stored that vectors from that start would also cover.
[[nodiscard]] Expr streaming_store(const Expr& is_on, const Expr& cell, const Expr& shift,
                                   const std::vector<Expr>& vectors);
[[nodiscard]] bool is_streaming_store(const Expr& expr);

}  // namespace floe::lower
