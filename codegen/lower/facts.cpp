#include "codegen/lower/facts.h"

#include <algorithm>

#include "ast/build.h"

namespace floe::lower {
namespace {

bool is_constant_in(const Expr& expr, std::int64_t least, std::int64_t most) {
  const Expr bare = unconverted(expr);
  return bare->kind == ExprKind::Integer && least <= bare->value && bare->value <= most;
}

/// The operator of a binary expression, and "" for any other.
std::string infix(const Expr& expr) { return expr->kind == ExprKind::Binary ? expr->text : ""; }

/// Helpers are total, and so is libm. `abs` overflows, and the program's own functions may trap.
bool is_harmless_call(const Expr& call) {
  const Callee& callee = *call->callee;
  return callee.effects == Effects::None &&
         (callee.helper || (callee.is_library && call->type->kind == TypeKind::Floating));
}

}  // namespace

Variables declared_in(const Stmt& stmt) {
  Variables variables;
  visit_stmts(stmt, [&](const Stmt& part) {
    if (part->kind == StmtKind::Declare) variables.insert(part->variable);
  });
  return variables;
}

bool mentions_any(const Expr& expr, const Variables& variables) {
  return contains(expr, [&](const Expr& part) { return variables.contains(part->variable); });
}

bool mentions_any(const Stmt& stmt, const Variables& variables) {
  return contains_expr(stmt, [&](const Expr& part) { return variables.contains(part->variable); });
}

bool contains_expr(const Stmt& stmt, const std::function<bool(const Expr&)>& predicate) {
  bool found = false;
  visit_exprs(stmt, [&](const Expr& part) { found = found || predicate(part); });
  return found;
}

bool contains_range(const Stmt& stmt) {
  return contains_stmt(stmt, [](const Stmt& part) { return part->kind == StmtKind::Range; });
}

bool involves_threads(const Stmt& stmt) {
  return contains_stmt(stmt, [](const Stmt& part) {
    return part->marks.parallel || (part->kind == StmtKind::Section && part->role < Role::Whole);
  });
}

Variable holder(const Expr& lvalue) {
  const bool is_part =
      lvalue->kind == ExprKind::Member ||
      (lvalue->kind == ExprKind::Index && lvalue->operands[0]->type->kind == TypeKind::Array);
  return is_part ? holder(lvalue->operands[0]) : lvalue->variable;
}

bool is_load(const Expr& expr) {
  if (expr->callee) return expr->callee->effects != Effects::None;
  const bool is_lvalue = expr->kind == ExprKind::Index || expr->kind == ExprKind::Member ||
                         (expr->kind == ExprKind::Unary && expr->text == "*");
  return is_lvalue && expr->type->kind != TypeKind::Array;
}

bool is_risky_division(const Expr& expr) {
  return (infix(expr) == "/" || infix(expr) == "%") && is_integer(expr->type) &&
         !is_constant_in(expr->operands[1], 1, INT32_MAX);
}

bool may_overflow(const Expr& expr) {
  if (!is_integer(expr->type) || !expr->type->is_signed || expr->type == index_type()) return false;
  if (expr->kind == ExprKind::Unary)
    return expr->text == "-" && !is_constant_in(expr->operands[0], 0, INT32_MAX);
  const std::string op = infix(expr);
  return op == "+" || op == "-" || op == "*" || op == "<<";
}

bool is_risky_shift(const Expr& expr) {
  return (infix(expr) == "<<" || infix(expr) == ">>") &&
         !is_constant_in(expr->operands[1], 0, 8 * expr->type->bytes - 1);
}

bool is_harmless(const Expr& expr) {
  if (expr->callee && !is_harmless_call(expr)) return false;
  if (is_load(expr) && !expr->is_speculable) return false;
  if (is_store(expr) || is_risky_division(expr) || is_risky_shift(expr) || may_overflow(expr)) return false;
  if (is_conversion(expr) && is_integer(expr->type) && expr->operands[0]->type->kind == TypeKind::Floating)
    return false;
  // The rows and records on the way to a cell that exists exist too.
  const auto leads_to_cell = [&](const Expr& operand) {
    return expr->is_speculable && (operand->type->element || operand->type->kind == TypeKind::Record);
  };
  return std::ranges::all_of(
      expr->operands, [&](const Expr& operand) { return leads_to_cell(operand) || is_harmless(operand); });
}

Writes::Writes(const Stmt& stmt) : roots(declared_in(stmt)) {
  const Variables declared = roots;
  const auto record = [&](const Expr& target) {
    const Variable root = root_variable(target);
    if (root) roots.insert(root);
    // A local pointer may lead into any array.
    anywhere = anywhere || !root ||
               (declared.contains(root) && root->type->kind == TypeKind::Pointer && !target->variable);
  };
  visit_exprs(stmt, [&](const Expr& part) {
    if (is_store(part)) record(part->operands[0]);
    if (part->callee && part->callee->effects == Effects::Unknown) anywhere = true;
    if (part->kind == ExprKind::Verbatim && has_side_effects(part))
      std::ranges::for_each(part->operands, record);
  });
}

bool Writes::spares(const Expr& expr) const {
  const auto is_reachable = [](const Expr& part) {
    const Variable& variable = part->variable;
    return is_load(part) || (variable && (variable->is_addressed || variable->storage >= Storage::Static));
  };
  return !has_side_effects(expr) && !mentions_any(expr, roots) && !(anywhere && contains(expr, is_reachable));
}

}  // namespace floe::lower
