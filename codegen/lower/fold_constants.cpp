#include "codegen/lower/fold_constants.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

bool is_real(const Type& type) { return type->kind == TypeKind::Floating && is_lane_type(type); }

/// The value of a literal that fits an `int`, under conversions that keep it.
std::optional<std::int64_t> whole_value(const Expr& expr) {
  if (!is_integer(expr->type)) return std::nullopt;
  if (expr->kind == ExprKind::Integer && std::in_range<int>(expr->value) &&
      (expr->type->is_signed || expr->value >= 0))
    return expr->value;
  const auto value = is_conversion(expr) ? whole_value(expr->operands[0]) : std::nullopt;
  return value && expr->type->bytes >= 4 && (expr->type->is_signed || *value >= 0) ? value : std::nullopt;
}

template <typename Real>
std::optional<double> parsed(std::string_view text) {
  Real value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const std::string_view suffix(end, text.end());
  const bool is_plain = error == std::errc() && (suffix.empty() || suffix == "f" || suffix == "F");
  return is_plain && std::isfinite(value) ? std::optional<double>(value) : std::nullopt;
}

double rounded(const Type& type, double value) {
  return type->bytes == 4 ? static_cast<float>(value) : value;
}

std::optional<double> real_value(const Expr& expr) {
  if (const auto whole = whole_value(expr)) return *whole;
  if (!is_real(expr->type)) return std::nullopt;
  if (expr->kind == ExprKind::Constant)
    return expr->type->bytes == 4 ? parsed<float>(expr->text) : parsed<double>(expr->text);
  const bool is_negation = expr->kind == ExprKind::Unary && expr->text == "-";
  const auto value = is_negation || is_conversion(expr) ? real_value(expr->operands[0]) : std::nullopt;
  return value ? std::optional(rounded(expr->type, is_negation ? -*value : *value)) : value;
}

/// The shortest decimal that reads back as the same number.
Expr real_literal(const Type& type, double value) {
  if (std::signbit(value)) return unary("-", real_literal(type, -value));
  const bool is_float = type->bytes == 4;
  std::string text = is_float ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return constant(is_float ? text + "f" : text, type);
}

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
  if (const auto value = real_value(operand); value && is_real(operand->type))
    return real_literal(operand->type, *value);
  return cast_to(operand->type, operand);
}

Expr folded_integer(const Expr& expr) {
  const auto a = whole_value(expr->operands.front());
  const auto b = whole_value(expr->operands.back());
  const std::string& op = expr->text;
  if (a && expr->kind == ExprKind::Binary && op == (*a == 0 ? "&&" : "||")) return integer(*a == 0 ? 0 : 1);
  if (!a || !b) return expr;
  if (expr->kind == ExprKind::Call)
    return expr->callee->is_library && expr->callee->name == "abs" && *a != INT32_MIN ? integer(std::abs(*a))
                                                                                      : expr;
  if (expr->kind == ExprKind::Cast) return integer(*a);
  if (expr->kind == ExprKind::Unary && op == "!") return integer(*a == 0 ? 1 : 0);
  if (expr->kind != ExprKind::Binary) return expr;
  if (op == "&&" || op == "||") return integer(*b == 0 ? 0 : 1);
  const auto value = index_constant(index_binary(op, integer(*a), integer(*b)));
  return value && std::in_range<int>(*value) ? integer(*value) : expr;
}

/// A `double` has over twice the digits of a `float`, so rounding through it gives the `float` result.
Expr folded_real(const Expr& expr) {
  const auto a = real_value(expr->operands[0]);
  const auto b = real_value(expr->operands[1]);
  const std::string& op = expr->text;
  const auto keeps_type = [&](const Expr& side) { return same_type(side->type, expr->type); };
  if (b == 1 && (op == "*" || op == "/") && keeps_type(expr->operands[0])) return alone(expr->operands[0]);
  if (a == 1 && op == "*" && keeps_type(expr->operands[1])) return alone(expr->operands[1]);
  if (!a || !b || op == ",") return expr;
  const double value = rounded(expr->type, op == "+"   ? *a + *b
                                           : op == "-" ? *a - *b
                                           : op == "*" ? *a * *b
                                                       : *a / *b);
  return std::isnormal(value) || value == 0 ? real_literal(expr->type, value) : expr;
}

Expr folded(const Expr& expr) {
  if (std::ranges::none_of(expr->operands, is_new_literal)) return expr;
  const Type& type = expr->type;
  if (expr->kind == ExprKind::Conditional) {
    const auto holds = whole_value(expr->operands[0]);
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
                           ? whole_value(stmt->condition)
                           : std::nullopt;
    return holds ? stmt->children[*holds == 0 ? 1 : 0] : stmt;
  });
}

}  // namespace floe::lower
