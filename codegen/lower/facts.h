// Questions that the lowering passes ask about a loop's body.
#pragma once
#include <set>

#include "ast/rewrite.h"

namespace floe::lower {

using Variables = std::set<Variable>;

[[nodiscard]] Variables declared_in(const Stmt& stmt);
[[nodiscard]] bool mentions_any(const Expr& expr, const Variables& variables);
[[nodiscard]] bool mentions_any(const Stmt& stmt, const Variables& variables);
[[nodiscard]] bool contains_expr(const Stmt& stmt, const std::function<bool(const Expr&)>& predicate);
[[nodiscard]] bool contains_range(const Stmt& stmt);
/// Whether it holds a parallel loop, or a section that concerns a whole team.
[[nodiscard]] bool involves_threads(const Stmt& stmt);

/// The variable that an lvalue is stored in, as opposed to reached through; else null.
[[nodiscard]] Variable holder(const Expr& lvalue);
/// Whether this node itself reads memory other than a named variable.
[[nodiscard]] bool is_load(const Expr& expr);
/// Whether this node itself is a `/` or `%` that may trap.
[[nodiscard]] bool is_risky_division(const Expr& expr);
/// Whether this node itself is signed arithmetic that may overflow.
[[nodiscard]] bool may_overflow(const Expr& expr);
/// Whether this node itself is a shift whose count may be out of range.
[[nodiscard]] bool is_risky_shift(const Expr& expr);
/// Whether the expression may be evaluated where the source would have skipped it.
[[nodiscard]] bool is_harmless(const Expr& expr);

/// What a statement may change.
struct Writes {
  explicit Writes(const Stmt& stmt);
  /// Whether the expression has the same value before, during and after the statement.
  [[nodiscard]] bool spares(const Expr& expr) const;

  Variables roots;        ///< The variables that it declares, or that its stores start from.
  bool anywhere = false;  ///< It also writes memory that `roots` does not account for.
};

}  // namespace floe::lower
