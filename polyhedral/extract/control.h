// Putting the source's control flow into the forms that extraction knows.
#pragma once
#include <optional>

#include "ast/tree.h"

namespace floe {

/// `variable += step`, in any spelling.
struct Increment {
  Variable variable;
  std::int64_t step = 0;
};
[[nodiscard]] std::optional<Increment> as_increment(const Expr& expr);

/// The operands of a comma expression, or just the expression; nothing for null.
[[nodiscard]] std::vector<Expr> comma_parts(const Expr& expr);

[[nodiscard]] bool is_loop(const Stmt& stmt);
/// Whether a statement of this kind (Break or Continue) leaves `stmt` for a loop around it.
[[nodiscard]] bool jumps_out(const Stmt& stmt, StmtKind kind);

/// Whether the variable's value is used other than by loops that first assign to it.
[[nodiscard]] bool is_used_outside_its_loops(const Stmt& stmt, const Variable& variable);

/// Turns `while (i < n) { ...; i++; }` into a `for`, and `if (x > m) m = x;` into an update.
[[nodiscard]] Stmt with_idioms_rewritten(const Stmt& region);

/// A loop's body with `if` in place of `continue`. Statements keep their identity. Null if it would grow too
/// much.
[[nodiscard]] Stmt without_continue(const Stmt& body);

}  // namespace floe
