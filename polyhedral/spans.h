// Ranges of addresses in generated code.
#pragma once
#include "ast/tree.h"

namespace floe {

[[nodiscard]] Type span_type();
[[nodiscard]] Expr empty_span();
/// From the first byte of one lvalue to the last byte of another.
[[nodiscard]] Expr span_between(const Expr& first, const Expr& last);
[[nodiscard]] Expr span_hull(const Expr& a, const Expr& b);
[[nodiscard]] Stmt extend_span(const Variable& span, const Expr& more);
/// The span moved by the pointer's address, forwards or back. An empty one stays as it is.
[[nodiscard]] Expr span_moved(const Expr& span, const Expr& pointer, bool is_forwards);
[[nodiscard]] Expr starts_before_end(const Expr& a, const Expr& b);
[[nodiscard]] Expr elements_in(const Expr& span, const Type& element);
/// The number of elements like it that lie before the lvalue in the span.
[[nodiscard]] Expr position_in(const Expr& span, const Expr& lvalue);
[[nodiscard]] Expr spans_overlap(const Expr& a, const Expr& b);

}  // namespace floe
