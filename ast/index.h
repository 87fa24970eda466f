// Index expressions: bounds and subscripts whose value is the mathematical one.
//
// They are built from integers, integer variables, + - *, and the functions below, and have type `long`.
// Anything else in them is an atom. `simplify_index` gives the form to print: terms are collected, and a
// cast is added just where C would otherwise compute in a narrower or an unsigned type.
#pragma once
#include <optional>

#include "ast/tree.h"

namespace floe {

/// Each of these returns its result simplified.
[[nodiscard]] Expr simplify_index(const Expr& index);
[[nodiscard]] Expr index_add(const Expr& a, const Expr& b);
[[nodiscard]] Expr index_add(const Expr& a, std::int64_t b);
[[nodiscard]] Expr index_subtract(const Expr& a, const Expr& b);
[[nodiscard]] Expr index_multiply(const Expr& a, const Expr& b);
[[nodiscard]] Expr index_min(const Expr& a, const Expr& b);
[[nodiscard]] Expr index_max(const Expr& a, const Expr& b);
[[nodiscard]] Expr index_floor_divide(const Expr& a, std::int64_t divisor);
/// C's `/` or `%`, or a comparison.
[[nodiscard]] Expr index_binary(const std::string& op, const Expr& a, const Expr& b);

/// The operands of nested `index_min` calls, or of `index_max` calls; otherwise just the expression.
[[nodiscard]] std::vector<Expr> min_operands(const Expr& index);
[[nodiscard]] std::vector<Expr> max_operands(const Expr& index);

[[nodiscard]] std::optional<std::int64_t> index_constant(const Expr& index);
/// The greatest common divisor of its constant factors and its constant term.
[[nodiscard]] std::int64_t index_divisor(const Expr& index);
/// The constant c such that `index` is c * counter + (something without the counter), if there is one.
[[nodiscard]] std::optional<std::int64_t> index_coefficient(const Expr& index, const Variable& counter);

/// Puts an index expression in place of a `long` counter, anywhere in a tree, and simplifies what results.
[[nodiscard]] Expr substitute_index(const Expr& expr, const Variable& counter, const Expr& value);
[[nodiscard]] Stmt substitute_index(const Stmt& stmt, const Variable& counter, const Expr& value);

}  // namespace floe
