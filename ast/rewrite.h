// Walking, comparing and rewriting trees.
#pragma once
#include <functional>
#include <map>

#include "ast/tree.h"

namespace floe {

using ExprVisitor = std::function<void(const Expr&)>;
using ExprRewriter = std::function<Expr(const Expr&)>;
using Substitution = std::map<Variable, Expr>;

/// These visit parents first. A null tree has no nodes.
void visit(const Expr& expr, const ExprVisitor& visitor);
void visit_exprs(const Stmt& stmt, const ExprVisitor& visitor);
void visit_stmts(const Stmt& stmt, const std::function<void(const Stmt&)>& visitor);

[[nodiscard]] bool contains(const Expr& expr, const std::function<bool(const Expr&)>& predicate);
[[nodiscard]] bool contains_stmt(const Stmt& stmt, const std::function<bool(const Stmt&)>& predicate);
[[nodiscard]] bool mentions(const Expr& expr, const Variable& variable);
[[nodiscard]] bool mentions(const Stmt& stmt, const Variable& variable);

/// Whether this node itself stores to its first operand: an assignment, `++` or `--`.
[[nodiscard]] bool is_store(const Expr& expr);
[[nodiscard]] bool has_side_effects(const Expr& expr);
/// Structural equality.
[[nodiscard]] bool equal(const Expr& a, const Expr& b);
/// The expression without the implicit conversions around it.
[[nodiscard]] Expr unconverted(Expr expr);
/// The variable that an lvalue or a pointer starts from (`t` in `t->cell[i].value`), or null.
[[nodiscard]] Variable root_variable(const Expr& expr);

/// These rewrite children first, and share what does not change.
[[nodiscard]] Expr rewrite(const Expr& expr, const ExprRewriter& rewriter);
[[nodiscard]] Stmt rewrite_stmts(const Stmt& stmt, const std::function<Stmt(const Stmt&)>& rewriter);
/// Replaces each whole expression that a statement of the tree holds.
[[nodiscard]] Stmt map_exprs(const Stmt& stmt, const ExprRewriter& rewriter);

[[nodiscard]] Expr substitute(const Expr& expr, const Substitution& values);
[[nodiscard]] Stmt substitute(const Stmt& stmt, const Substitution& values);

/// The callee's body with the call's arguments in it; null if it has none or an argument has side effects.
[[nodiscard]] Expr inlined(const Expr& call);

}  // namespace floe
