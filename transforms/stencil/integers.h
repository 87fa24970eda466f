// Integer arithmetic on constants, as it appears in a weight once the loops over its table are unrolled.
#pragma once
#include "ast/tree.h"

namespace floe {

/// The value of an integer literal, through conversions that keep it.
[[nodiscard]] std::optional<std::int64_t> literal_value(const Expr& expr);

/// The node as a literal, if it is an integer operation on literals that neither overflows nor wraps.
[[nodiscard]] Expr with_literals_folded(const Expr& node);

}  // namespace floe
