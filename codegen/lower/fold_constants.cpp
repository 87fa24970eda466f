#include "codegen/lower/fold_constants.h"

#include <algorithm>
#include <cmath>

#include "ast/build.h"
#include "ast/literals.h"
#include "ast/rewrite.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

bool is_real(const Type& type) { return type->kind == TypeKind::Floating && is_lane_type(type); }

/// Whether it is a literal that lowering has made, such as a counter's value.
bool is_new_literal(const Expr& expr) {
  if (is_conversion(expr) || (expr->kind == ExprKind::Unary && expr->text == "-"))
    return is_new_literal(expr->operands[0]);
  return expr->kind == ExprKind::Integer ? expr->text.empty()
                                         : expr->kind == ExprKind::Constant && !expr->location.file;
}

/// An operand in the place of its operation, where C no longer converts it unasked.
Expr alone(const Expr& operand) {
  if (operand->kind != ExprKind::Convert) return operand;
  if (const auto value = number_of(operand); value && is_real(operand->type))
    return literal(*value, operand->type);
  return cast_to(operand->type, operand);
}

Expr folded_integer(const Expr& expr) {
  const auto first = literal_value(expr->operands.front());
  const bool is_decided = first && is_logical(expr) && expr->text == (*first == 0 ? "&&" : "||");
  return is_decided ? integer(*first == 0 ? 0 : 1) : with_literals_folded(expr);
}

Expr folded_real(const Expr& expr) {
  const std::string& op = expr->text;
  const auto is_neutral = [&](int side) {
    return number_of(expr->operands[side]) == 1 && same_type(expr->operands[1 - side]->type, expr->type);
  };
  if ((op == "*" || op == "/") && is_neutral(1)) return alone(expr->operands[0]);
  if (op == "*" && is_neutral(0)) return alone(expr->operands[1]);
  const auto value = number_of(expr);
  return value && (std::isnormal(*value) || *value == 0) ? literal(*value, expr->type) : expr;
}

Expr folded(const Expr& expr) {
  if (std::ranges::none_of(expr->operands, is_new_literal)) return expr;
  const Type& type = expr->type;
  if (expr->kind == ExprKind::Conditional) {
    const auto holds = literal_value(expr->operands[0]);
    const Expr& arm = expr->operands[holds == 0 ? 2 : 1];
    return holds && is_arithmetic(type) && type != index_type() && same_type(type, arm->type) ? alone(arm)
                                                                                              : expr;
  }
  if (same_type(type, int_type())) return folded_integer(expr);
  const bool has_reals = is_real(is_vector(expr) ? type->element : type);
  return has_reals && expr->kind == ExprKind::Binary ? folded_real(expr) : expr;
}

}  // namespace

Stmt with_constants_folded(const Stmt& code) {
  const Stmt computed = map_exprs(code, [](const Expr& expr) { return rewrite(expr, folded); });
  return rewrite_stmts(computed, [](const Stmt& stmt) {
    const auto holds = stmt->kind == StmtKind::If && is_new_literal(stmt->condition)
                           ? literal_value(stmt->condition)
                           : std::nullopt;
    return holds ? stmt->children[*holds == 0 ? 1 : 0] : stmt;
  });
}

}  // namespace floe::lower
