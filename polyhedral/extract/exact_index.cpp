#include "polyhedral/extract/exact_index.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

/// The text of a cast that changes no value.
constexpr const char* kExact = "exact";

bool is_ring_operation(const Expr& expr) {
  return expr->kind == ExprKind::Binary && (expr->text == "+" || expr->text == "-" || expr->text == "*");
}

bool is_division(const Expr& expr) {
  return expr->kind == ExprKind::Binary && (expr->text == "/" || expr->text == "%");
}

/// With `is_address`, the value is only needed modulo 2^64.
Expr to_index(const Expr& expr, bool is_address, bool never_wraps) {
  if (const Expr index = index_within(expr)) return index;
  const Type& type = expr->type;
  const std::vector<Expr>& operands = expr->operands;
  const bool is_modular = never_wraps || (is_address && type->bytes == 8);
  const bool has_integers = !operands.empty() && std::ranges::all_of(operands, [](const Expr& operand) {
    return is_integer(operand->type);
  });
  if (!has_integers) return simplify_index(expr);
  const auto part = [&](int k, bool modular) {
    return to_index(operands[k], modular && is_address, never_wraps);
  };
  if (is_conversion(expr) && (is_modular || holds_all_of(type, operands[0]->type)))
    return part(0, type->bytes == 8);
  if (is_ring_operation(expr) && (type->is_signed || is_modular))
    return index_binary(expr->text, part(0, type->bytes == 8), part(1, type->bytes == 8));
  if (is_division(expr) && type->is_signed)
    return index_binary(expr->text, to_index(operands[0], false, false), to_index(operands[1], false, false));
  if (expr->kind == ExprKind::Unary && expr->text == "-" && type->is_signed)
    return index_subtract(integer(0), part(0, false));
  return simplify_index(rewrite(expr, with_fewer_casts));
}

/// An `int` operand that may take part in 64-bit arithmetic without a change of meaning or order.
bool is_plain_int(const Expr& expr) {
  return same_type(expr->type, int_type()) && !expr->type->is_volatile &&
         (index_within(expr) || expr->kind == ExprKind::Variable ||
          (expr->kind == ExprKind::Integer && expr->text.size() <= 1));
}

}  // namespace

Expr in_source_type(const Type& type, const Expr& index) {
  const ExprKind kind = same_type(type, index_type()) ? ExprKind::Convert : ExprKind::Cast;
  return make_expr({.kind = kind, .type = with_const(type, false), .text = kExact, .operands = {index}});
}

Expr index_within(const Expr& expr) {
  return is_conversion(expr) && expr->text == kExact ? expr->operands[0] : nullptr;
}

bool holds_all_of(const Type& wide, const Type& narrow) {
  if (wide->is_signed == narrow->is_signed) return wide->bytes >= narrow->bytes;
  return wide->is_signed && wide->bytes > narrow->bytes;
}

Expr subscript_index(const Expr& subscript, bool never_wraps) {
  return has_side_effects(subscript) ? rewrite(subscript, with_fewer_casts)
                                     : to_index(subscript, true, never_wraps);
}

Expr affine_subscript_index(const Expr& subscript) {
  // Its value is exact, but narrowing casts inside it need not be.
  return subscript_index(subscript, !contains(subscript, [](const Expr& part) {
                           return part->kind == ExprKind::Cast && !index_within(part) &&
                                  part->type->bytes < int_type()->bytes;
                         }));
}

Expr with_fewer_casts(const Expr& expr) {
  const std::vector<Expr>& operands = expr->operands;
  if (std::ranges::none_of(operands, [](const Expr& operand) { return index_within(operand) != nullptr; }))
    return expr;
  const bool is_spelt =
      expr->kind == ExprKind::Cast && is_arithmetic(expr->type) && expr->type != index_type();
  if (is_spelt || (is_conversion(expr) && expr->type->kind == TypeKind::Floating))
    return with_operands(expr, {index_within(operands[0])});
  const bool is_comparison = expr->kind == ExprKind::Binary &&
                             expr->text.find_first_of("<>=") != std::string::npos && expr->text != "<<" &&
                             expr->text != ">>";
  if (!(is_comparison || is_ring_operation(expr) || is_division(expr)) ||
      !std::ranges::all_of(operands, is_plain_int))
    return expr;
  const Expr index =
      index_binary(expr->text, to_index(operands[0], false, false), to_index(operands[1], false, false));
  return is_comparison ? index : in_source_type(expr->type, index);
}

}  // namespace floe
