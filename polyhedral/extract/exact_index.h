// From the source's integer arithmetic to index expressions of the same value.
#pragma once
#include "ast/tree.h"

namespace floe {

/// An index expression as a value of `type`, which is known to hold it: a counter, as the source sees it.
[[nodiscard]] Expr in_source_type(const Type& type, const Expr& index);
/// The index expression of `in_source_type`, or null.
[[nodiscard]] Expr index_within(const Expr& expr);

[[nodiscard]] bool holds_all_of(const Type& wide, const Type& narrow);

/// A subscript as an index expression. Signed arithmetic does not overflow, and an address wraps just as
/// 64-bit unsigned arithmetic does; narrower unsigned arithmetic stays as it is, unless `never_wraps`.
[[nodiscard]] Expr subscript_index(const Expr& subscript, bool never_wraps);

/// The same for a subscript that has been read as affine, which rules out that its arithmetic wraps.
[[nodiscard]] Expr affine_subscript_index(const Expr& subscript);

/// One node, with its counters' casts moved outwards or dropped where that changes no value.
[[nodiscard]] Expr with_fewer_casts(const Expr& expr);

}  // namespace floe
