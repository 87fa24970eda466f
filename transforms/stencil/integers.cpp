#include "transforms/stencil/integers.h"

#include <map>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"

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

}  // namespace floe
