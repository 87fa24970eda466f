// Ranges of addresses in generated code.
#pragma once
#include "ast/tree.h"

namespace floe {

[[nodiscard]] Type span_type();
[[nodiscard]] Expr empty_span();
/// From the first byte of one lvalue to the last byte of another.
[[nodiscard]] Expr span_between(const Expr& first, const Expr& last);
[[nodiscard]] Stmt extend_span(const Variable& span, const Expr& more);
[[nodiscard]] Expr spans_overlap(const Expr& a, const Expr& b);

}  // namespace floe
