#include "transforms/stencil/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ast/build.h"
#include "ast/literals.h"
#include "ast/rewrite.h"
#include "transforms/stencil/assembly.h"

namespace floe {
namespace {

/// Longer chains of multiply-adds keep the processor waiting; each further chain costs an addition.
constexpr std::size_t kLongestChain = 7;
/// Integer weights stay exact in a double, and fit a literal, up to here.
constexpr double kLargestInteger = 1 << 30;

bool is_floating(const Type& type) { return type->kind == TypeKind::Floating; }
bool is_operator(const Expr& expr, ExprKind kind, const char* op) {
  return expr->kind == kind && expr->text == op;
}

/// Whether the node is a conversion that keeps every value.
bool widens(const Expr& expr) {
  if (!is_conversion(expr)) return false;
  const Type& from = expr->operands[0]->type;
  return same_type(from, expr->type) || (from->kind == expr->type->kind && from->bytes < expr->type->bytes &&
                                         (expr->type->is_signed || !from->is_signed));
}

/// A value that is to be added or subtracted.
struct Signed {
  Expr value;
  bool is_negative = false;
};

Signed plus(const Signed& a, const Signed& b) {
  if (a.is_negative && !b.is_negative) return plus(b, a);
  return {binary(a.is_negative == b.is_negative ? "+" : "-", a.value, b.value), a.is_negative};
}

Signed balanced(const std::vector<Signed>& parts) {
  if (parts.size() == 1) return parts.front();
  const auto middle = parts.begin() + (std::ssize(parts) + 1) / 2;
  return plus(balanced({parts.begin(), middle}), balanced({middle, parts.end()}));
}

}  // namespace

Expr table_entry(const Expr& lvalue) {
  std::int64_t position = 0;
  Expr table = lvalue;
  for (; table->kind == ExprKind::Index; table = table->operands[0]) {
    const auto index = literal_value(rewrite(table->operands[1], with_literals_folded));
    if (!index || *index < 0 || *index > INT32_MAX || lvalue->type->bytes == 0) return nullptr;
    position += *index * (table->type->bytes / lvalue->type->bytes);
  }
  if (!table->variable || !is_arithmetic(lvalue->type) || position >= std::ssize(table->variable->entries))
    return nullptr;
  return literal(table->variable->entries[position], with_const(lvalue->type, false));
}

Weight Weight::operator*(const Weight& other) const {
  Weight product{number * other.number};
  std::ranges::merge(atoms, other.atoms, std::back_inserter(product.atoms));
  return product;
}

bool Weight::operator==(const Weight& other) const {
  return atoms == other.atoms && std::abs(number - other.number) <= 5e-16 * std::abs(number);
}

bool is_sum(const Expr& expr) {
  return (is_operator(expr, ExprKind::Binary, "+") || is_operator(expr, ExprKind::Binary, "-")) &&
         (is_floating(expr->type) || is_integer(expr->type)) && expr->type->bytes <= 8 &&
         expr->type != index_type() && is_arithmetic(expr->operands[0]->type);
}

class Sums::Reader {
 public:
  Reader(Sums& sums, const Test& is_weight, const Test& is_read)
      : sums_(sums), is_weight_(is_weight), is_read_(is_read) {}

  LinearForm read(const Expr& expr) {
    add(expr, {});
    std::erase_if(form_.reads, [](const Term& term) { return term.weight.number == 0; });
    return form_;
  }

 private:
  /// Narrower sums join this one if they are floating, or signed and so never wrap.
  [[nodiscard]] bool is_own_arithmetic(const Expr& expr) const {
    const Type& type = expr->type;
    if (is_floating(sums_.source_)) return is_floating(type);
    return same_type(type, sums_.source_) ||
           (is_integer(type) && type->is_signed && type->bytes < sums_.source_->bytes);
  }

  /// The integer under the conversions that leave the bytes alone which the sum's user keeps.
  [[nodiscard]] Expr with_same_kept_bytes(Expr expr) const {
    while (is_conversion(expr) && is_integer(expr->type) && expr->type->bytes >= sums_.kept_bytes_ &&
           is_integer(expr->operands[0]->type))
      expr = expr->operands[0];
    return expr;
  }

  void add(const Expr& expr, const Weight& weight) {
    if (const Expr inner = with_same_kept_bytes(expr);
        inner != expr && is_sum(inner) && is_own_arithmetic(inner))
      return add(inner, weight);
    if (!is_own_arithmetic(expr) || !add_operands(expr, weight)) add_whole(expr, weight);
  }

  bool add_operands(const Expr& expr, const Weight& weight) {
    if (expr->operands.empty()) return false;
    const Expr& left = expr->operands.front();
    const Expr& right = expr->operands.back();
    if (is_sum(expr)) {
      add(left, weight);
      add(right, expr->text == "+" ? weight : -weight);
      return true;
    }
    if (is_operator(expr, ExprKind::Unary, "-")) return add_scaled(left, weight, {-1});
    if (widens(expr) && is_own_arithmetic(left)) return add_scaled(left, weight, {});
    if (is_operator(expr, ExprKind::Binary, "*") && is_weight_(left) != is_weight_(right))
      return is_weight_(left) ? add_scaled(right, weight, weight_of(left))
                              : add_scaled(left, weight, weight_of(right));
    if (is_operator(expr, ExprKind::Binary, "/") && is_floating(expr->type) && is_weight_(right) &&
        !is_weight_(left))
      return add_scaled(left, weight, reciprocal(right));
    const bool is_shift = is_operator(expr, ExprKind::Binary, "<<") && same_type(expr->type, sums_.source_);
    const auto count = is_shift ? literal_value(right) : std::nullopt;
    return count && *count >= 0 && add_scaled(left, weight, {std::ldexp(1.0, static_cast<int>(*count))});
  }

  bool add_scaled(const Expr& expr, const Weight& weight, const Weight& factor) {
    const Weight product = weight * factor;
    const double size = std::abs(product.number);
    // The product of two weights must not overflow or vanish where their factors did not.
    const bool is_safe =
        is_floating(sums_.source_) ? size == 0 || (1e-30 < size && size < 1e30) : size <= kLargestInteger;
    if (is_safe) add(expr, product);
    return is_safe;
  }

  void add_whole(const Expr& expr, const Weight& weight) {
    // Integers are added as unsigned, to which a negative floating-point number cannot be converted.
    const bool is_implied = is_conversion(expr) && same_type(expr->type, sums_.source_) &&
                            (is_floating(expr->type) || !is_floating(expr->operands[0]->type));
    Expr bare = is_implied ? expr->operands[0] : expr;
    while (widens(bare)) bare = bare->operands[0];
    if (bare->kind != ExprKind::Access || !is_read_(bare)) {
      if (number_of(expr) != 0) form_.others.push_back({weight, expr});
      return;
    }
    const auto same =
        std::ranges::find(form_.reads, bare->value, [](const Term& term) { return term.value->value; });
    if (same == form_.reads.end())
      form_.reads.push_back({weight, bare});
    else
      same->weight = sums_.added(same->weight, weight);
  }

  Weight weight_of(const Expr& expr) {
    if (const auto number = number_of(expr)) return {*number};
    if (widens(expr) && is_floating(expr->type) && is_operator(expr->operands[0], ExprKind::Unary, "-"))
      return -weight_of(convert(expr->type, expr->operands[0]->operands[0]));
    if (!same_type(expr->type, sums_.source_)) return sums_.as_atom(expr);
    if (is_operator(expr, ExprKind::Unary, "-")) return -weight_of(expr->operands[0]);
    if (is_operator(expr, ExprKind::Binary, "*"))
      return weight_of(expr->operands[0]) * weight_of(expr->operands[1]);
    if (is_operator(expr, ExprKind::Binary, "/") && is_floating(expr->type))
      return weight_of(expr->operands[0]) * reciprocal(expr->operands[1]);
    return sums_.as_atom(expr);
  }

  Weight reciprocal(const Expr& expr) {
    if (const auto number = number_of(expr); number.value_or(0) != 0) return {1 / *number};
    return sums_.as_atom(binary("/", literal(1, sums_.computed_), cast_to(sums_.computed_, expr)));
  }

  Sums& sums_;
  const Test& is_weight_;
  const Test& is_read_;
  LinearForm form_;
};

Sums::Sums(const Type& type, const Type& kept)
    : source_(type),
      computed_(is_integer(type) ? integer_type(type->bytes, false) : with_const(type, false)),
      kept_bytes_(kept && is_integer(kept) && is_integer(type) ? std::min(kept->bytes, type->bytes)
                                                               : type->bytes) {}

LinearForm Sums::linear_form(const Expr& expr, const Test& is_weight, const Test& is_read) {
  return Reader(*this, is_weight, is_read).read(expr);
}

Weight Sums::as_atom(const Expr& expr) {
  const Expr value = cast_to(computed_, expr);
  auto found = std::ranges::find_if(atoms_, [&](const Expr& old) { return equal(old, value); });
  if (found == atoms_.end()) found = atoms_.insert(found, value);
  return {1, {static_cast<int>(found - atoms_.begin())}};
}

Weight Sums::added(const Weight& a, const Weight& b) {
  if (a.atoms == b.atoms) return {a.number + b.number, a.atoms};
  if (a.number == 0 || b.number == 0) return a.number == 0 ? b : a;
  // One spelling for a + b, b + a and their negatives lets them be seen as equal or opposite.
  if (b.atoms < a.atoms) return added(b, a);
  if (a.number < 0) return -added(-a, -b);
  return as_atom(b.number < 0 ? binary("-", value(a), value(-b)) : binary("+", value(a), value(b)));
}

Weight Sums::take_common_factor(std::vector<Weight>& weights) const {
  Weight common = weights.front();
  std::int64_t divisor = 0;
  for (const Weight& weight : weights) {
    std::vector<int> shared;
    std::ranges::set_intersection(common.atoms, weight.atoms, std::back_inserter(shared));
    common.atoms = shared;
    if (is_integer(computed_)) divisor = std::gcd(divisor, static_cast<std::int64_t>(weight.number));
  }
  if (is_integer(computed_)) common.number = std::copysign(static_cast<double>(divisor), common.number);
  for (Weight& weight : weights) {
    Weight rest{weight.number / common.number};
    std::ranges::set_difference(weight.atoms, common.atoms, std::back_inserter(rest.atoms));
    weight = rest;
  }
  return common;
}

Expr Sums::magnitude(const Weight& weight) const {
  Expr product = std::abs(weight.number) == 1 ? nullptr : literal(std::abs(weight.number), computed_);
  for (const int number : weight.atoms)
    product = product ? binary("*", product, atoms_[number]) : atoms_[number];
  return product;
}

Expr Sums::value(const Weight& weight) const {
  const Expr product = magnitude(weight);
  const Expr size = product ? product : literal(1, computed_);
  return weight.number < 0 ? unary("-", size) : size;
}

Expr Sums::sum(const std::vector<Term>& terms) const {
  if (terms.empty()) return literal(0, computed_);
  std::vector<std::pair<Weight, std::vector<Signed>>> groups;
  for (const auto& [weight, value] : terms) {
    auto group =
        std::ranges::find_if(groups, [&](const auto& old) { return old.first.sign_against(weight) != 0; });
    if (group == groups.end()) group = groups.insert(group, {weight, {}});
    group->second.push_back({cast_to(computed_, value), weight.number < 0});
  }
  // What needs no multiplication starts a chain.
  std::ranges::stable_partition(groups, [](const auto& group) { return group.first.is_sign(); });
  const std::size_t count = (groups.size() + kLongestChain - 1) / kLongestChain;
  std::vector<Signed> chains;
  for (std::size_t k = 0; k < groups.size(); ++k) {
    Signed part = balanced(groups[k].second);
    if (const Expr factor = magnitude(groups[k].first)) part.value = binary("*", factor, part.value);
    if (k * count / groups.size() == chains.size())
      chains.push_back(part);
    else
      chains.back() = plus(chains.back(), part);
  }
  const Signed total = balanced(chains);
  return total.is_negative ? unary("-", total.value) : total.value;
}

}  // namespace floe
