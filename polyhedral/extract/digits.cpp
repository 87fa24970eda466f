#include "polyhedral/extract/digits.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/exact_index.h"

namespace floe {
namespace {

/// Of a constant stride: a product of a few such still fits in 64 bits.
constexpr std::int64_t kLargestConstant = std::int64_t{1} << 30;

bool is_wide_integer(const Type& type) { return is_integer(type) && type->bytes >= int_type()->bytes; }

/// Without the conversions that keep every value from 0 up to the largest `int`.
Expr widest_operand(Expr expr) {
  while (is_conversion(expr) && is_wide_integer(expr->type) && is_integer(expr->operands[0]->type) &&
         expr->operands[0]->type->bytes <= expr->type->bytes)
    expr = expr->operands[0];
  return expr;
}

/// Whether `upper` has the digits just above those of `lower`, in their places.
bool lies_above(const Digits& upper, const Digits& lower) {
  return upper.scale.times(lower.low) == lower.scale.times(upper.low);
}

std::optional<Digits> sum(const Digits& a, const Digits& b) {
  if (a.high == b.low && lies_above(b, a)) return Digits{a.low, b.high, a.scale};
  if (b.high == a.low && lies_above(a, b)) return Digits{b.low, a.high, b.scale};
  return std::nullopt;
}

std::optional<Digits> difference(const Digits& a, const Digits& b) {
  if (a.high != b.high || a.low == b.low || a.low.over(b.low) || !lies_above(b, a)) return std::nullopt;
  return Digits{a.low, b.low, a.scale};
}

}  // namespace

Product Product::times(const Product& other) const {
  Product result{constant, factors};
  if (__builtin_mul_overflow(constant, other.constant, &result.constant))
    throw Refusal("a constant in a bound or subscript does not fit in 64 bits");
  result.factors.append_range(other.factors);
  return result;
}

std::optional<Product> Product::over(const Product& other) const {
  if (constant % other.constant != 0) return std::nullopt;
  Product result{constant / other.constant, factors};
  for (const Expr& factor : other.factors) {
    const auto same =
        std::ranges::find_if(result.factors, [&](const Expr& own) { return equal(own, factor); });
    if (same == result.factors.end()) return std::nullopt;
    result.factors.erase(same);
  }
  return result;
}

bool Product::operator==(const Product& other) const {
  return constant == other.constant && factors.size() == other.factors.size() && over(other);
}

Expr Product::as(const Type& type) const {
  Expr result = constant != 1 || factors.empty() ? cast(type, integer(constant)) : nullptr;
  for (const Expr& factor : factors)
    result = result ? binary("*", result, cast(type, factor)) : cast(type, factor);
  return result;
}

Product product_of(const Expr& expr) {
  const Expr bare = widest_operand(expr);
  if (bare->kind == ExprKind::Integer && bare->value > 0 && bare->value <= kLargestConstant)
    return {bare->value};
  // A narrower unsigned product may have wrapped.
  if (bare->kind == ExprKind::Binary && bare->text == "*" &&
      (bare->type->is_signed || bare->type->bytes == expr->type->bytes))
    return product_of(bare->operands[0]).times(product_of(bare->operands[1]));
  return {1, {bare}};
}

std::optional<Digits> digits_of(const Expr& expr, const std::map<Variable, Digits>& known,
                                const std::map<Variable, Expr>& invariants) {
  if (!is_wide_integer(expr->type)) return std::nullopt;
  if (const auto found = known.find(expr->variable); found != known.end()) return found->second;
  const auto part = [&](int k) { return digits_of(expr->operands[k], known, invariants); };
  if (is_conversion(expr)) {
    // One digit is known to fit in an `int`; the whole of p is not.
    const auto digits = part(0);
    const bool is_kept = widest_operand(expr) != expr ||
                         (digits && digits->scale == Product{} && (digits->high || digits->low != Product{}));
    return is_kept ? digits : std::nullopt;
  }
  if (expr->kind != ExprKind::Binary) return std::nullopt;
  const std::string& op = expr->text;
  const auto a = part(0);
  const auto b = part(1);
  if (a && b) return op == "+" ? sum(*a, *b) : op == "-" ? difference(*a, *b) : std::nullopt;
  const auto digits = op == "*" && b ? b : a;
  const Expr other = expr->operands[op == "*" && b ? 0 : 1];
  const auto is_digit = [&](const Expr& inner) { return known.contains(inner->variable); };
  if (!digits || contains(other, is_digit) || has_side_effects(other)) return std::nullopt;
  const Product by = product_of(substitute(other, invariants));
  if (op == "*") return Digits{digits->low, digits->high, digits->scale.times(by)};
  if (digits->scale != Product{} || by == Product{}) return std::nullopt;
  if (op == "/") return Digits{digits->low.times(by), digits->high};
  return op == "%" ? std::optional(Digits{digits->low, digits->low.times(by)}) : std::nullopt;
}

}  // namespace floe
