// Arithmetic on literals, with the results that C gives it.
#pragma once
#include "ast/tree.h"

namespace floe {

/// The value of an integer literal that fits an `int`, through conversions that keep it.
[[nodiscard]] std::optional<std::int64_t> literal_value(const Expr& expr);

/// The node as a literal, if it is an integer operation on literals that neither overflows nor wraps.
[[nodiscard]] Expr with_literals_folded(const Expr& node);

/// The finite value of arithmetic on literals, in an integer type, `float` or `double`.
[[nodiscard]] std::optional<double> number_of(const Expr& expr);

/// The shortest text that reads back as the number in that type.
[[nodiscard]] Expr literal(double number, const Type& type);

}  // namespace floe
