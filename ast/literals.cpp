#include "ast/literals.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

using Number = std::int64_t;

/// Values are kept within `int`, so that no operation on two of them overflows a Number.
bool holds(const Type& type, Number value) {
  if (!is_integer(type) || !std::in_range<int>(value) || (value < 0 && !type->is_signed)) return false;
  return type->bytes >= 4 || std::abs(value) < Number{1} << (8 * type->bytes - 1);
}

std::optional<Number> infix_value(const std::string& op, Number a, Number b) {
  if (op == "/" || op == "%") return b == 0 ? std::nullopt : std::optional(op == "/" ? a / b : a % b);
  if (op == "<<" || op == ">>")
    return a < 0 || b < 0 || b > 30 ? std::nullopt : std::optional(op == "<<" ? a << b : a >> b);
  const std::map<std::string, Number> values{{"+", a + b},
                                             {"-", a - b},
                                             {"*", a * b},
                                             {"&", a & b},
                                             {"|", a | b},
                                             {"^", a ^ b},
                                             {"<", a < b},
                                             {"<=", a <= b},
                                             {">", a > b},
                                             {">=", a >= b},
                                             {"==", a == b},
                                             {"!=", a != b},
                                             {"&&", a != 0 && b != 0},
                                             {"||", a != 0 || b != 0}};
  const auto found = values.find(op);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Number> value_of(const Expr& node, const std::vector<Number>& operands) {
  if (node->kind == ExprKind::Binary) return infix_value(node->text, operands[0], operands[1]);
  if (node->kind == ExprKind::Cast) return operands[0];
  if (node->kind == ExprKind::Unary && node->text == "-") return -operands[0];
  if (node->kind == ExprKind::Unary && node->text == "!") return operands[0] == 0 ? 1 : 0;
  const bool is_abs = node->kind == ExprKind::Call && node->callee->is_library &&
                      (node->callee->name == "abs" || node->callee->name.ends_with("labs"));
  return is_abs ? std::optional(std::abs(operands[0])) : std::nullopt;
}

template <typename Real>
std::optional<double> parsed(std::string_view text) {
  Real value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const std::string_view suffix(end, text.end());
  const bool is_plain = error == std::errc() && (suffix.empty() || suffix == "f" || suffix == "F");
  return is_plain ? std::optional<double>(value) : std::nullopt;
}

/// A `double` has over twice the digits of a `float`, so rounding through it gives the `float` result.
std::optional<double> in_double(const Expr& expr) {
  if (expr->kind == ExprKind::Constant)
    return expr->type->bytes == 4 ? parsed<float>(expr->text) : parsed<double>(expr->text);
  const bool is_negation = expr->kind == ExprKind::Unary && expr->text == "-";
  if (!is_negation && !is_conversion(expr) && expr->kind != ExprKind::Binary) return std::nullopt;
  const auto a = number_of(expr->operands.front());
  if (!a || expr->kind != ExprKind::Binary) return a && is_negation ? -*a : a;
  const auto b = number_of(expr->operands.back());
  if (!b) return std::nullopt;
  if (expr->text == "+" || expr->text == "-") return expr->text == "+" ? *a + *b : *a - *b;
  if (expr->text == "*" || expr->text == "/") return expr->text == "*" ? *a * *b : *a / *b;
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> literal_value(const Expr& expr) {
  const auto value = expr->kind == ExprKind::Integer ? std::optional(expr->value)
                     : is_conversion(expr)           ? literal_value(expr->operands[0])
                                                     : std::nullopt;
  return value && holds(expr->type, *value) ? value : std::nullopt;
}

Expr with_literals_folded(const Expr& node) {
  std::vector<Number> operands;
  for (const Expr& operand : node->operands) {
    const auto value = literal_value(operand);
    if (!value) return node;
    operands.push_back(*value);
  }
  const auto value = value_of(node, operands);
  if (!value || !holds(node->type, *value)) return node;
  return node->type == index_type() ? simplify_index(integer(*value)) : cast(node->type, integer(*value));
}

std::optional<double> number_of(const Expr& expr) {
  const Type& type = expr->type;
  if (is_integer(type)) return literal_value(rewrite(expr, with_literals_folded));
  const bool is_real = type->kind == TypeKind::Floating && (type->bytes == 4 || type->bytes == 8);
  const auto number = is_real ? in_double(expr) : std::nullopt;
  if (!number) return std::nullopt;
  const double rounded = type->bytes == 4 ? static_cast<float>(*number) : *number;
  return std::isfinite(rounded) ? std::optional(rounded) : std::nullopt;
}

Expr literal(double number, const Type& type) {
  if (type->kind != TypeKind::Floating) return cast(type, integer(static_cast<Number>(number)));
  if (std::signbit(number)) return unary("-", literal(-number, type));
  const bool is_float = type->bytes == 4;
  std::string text = is_float ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return constant(is_float ? text + "f" : text, type);
}

}  // namespace floe
