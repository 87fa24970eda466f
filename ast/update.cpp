#include "ast/update.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

std::optional<Fold> fold_of(const std::string& op) {
  static const std::map<std::string, Fold> kFolds{{"+", Fold::Sum}, {"-", Fold::Sum}, {"*", Fold::Product},
                                                  {"&", Fold::And}, {"|", Fold::Or},  {"^", Fold::Xor}};
  const auto found = kFolds.find(op);
  return found == kFolds.end() ? std::nullopt : std::optional(found->second);
}

/// Arithmetic that wraps, for an integer type: at least as wide as `int`, or C would promote it to that.
Type wrapping_type(const Type& type) { return integer_type(std::max(type->bytes, int_type()->bytes), false); }

Expr as(const Type& type, const Expr& value) {
  // A cast to an integer type at least as wide keeps all the bits that this one does.
  const bool is_redundant = value->kind == ExprKind::Cast && value->text.empty() && is_integer(type) &&
                            is_integer(value->type) && is_integer(value->operands[0]->type) &&
                            value->type->bytes >= type->bytes;
  if (is_redundant) return as(type, value->operands[0]);
  const bool was_implicit = value->kind == ExprKind::Convert;
  return cast(type, was_implicit ? cast(value->type, value->operands[0]) : value);
}

/// `a op b` in the type of `a`, without signed overflow.
Expr combined(const std::string& op, const Expr& a, const Expr& b) {
  if (!is_integer(a->type)) return binary(op, a, as(a->type, b));
  const Type type = wrapping_type(a->type);
  return cast(a->type, binary(op, as(type, a), as(type, b)));
}

Expr negated(const Expr& term) {
  return is_integer(term->type) ? cast(term->type, unary("-", as(wrapping_type(term->type), term)))
                                : unary("-", term);
}

/// Truncation commutes with integer sums, products and bit operations, but not with rounding.
std::optional<Update> folding(const std::string& op, const Expr& target, const Expr& term) {
  const auto fold = fold_of(op);
  if (!fold || term->type->kind != target->type->kind) return std::nullopt;
  const Expr typed = as(target->type, term);
  return Update{*fold, target, op == "-" ? negated(typed) : typed};
}

/// `target op a op b ...`, or `a op target`.
std::optional<Update> chain(const Expr& target, const Expr& converted) {
  const Expr value = unconverted(converted);
  if (value->kind != ExprKind::Binary || value->type->kind != target->type->kind) return std::nullopt;
  const Expr& left = value->operands[0];
  const Expr& right = value->operands[1];
  if (equal(unconverted(left), target)) return folding(value->text, target, right);
  if (equal(unconverted(right), target) && value->text != "-") return folding(value->text, target, left);
  if (is_integer(value->type) && !same_type(unconverted(left)->type, value->type)) return std::nullopt;
  auto inner = chain(target, left);
  if (!inner || inner->fold != fold_of(value->text)) return std::nullopt;
  inner->term = combined(value->text, inner->term, right);
  return inner;
}

/// `a < b ? a : b` in any of its spellings, or a call of `fmin` or `fmax`, with the target as `a` or `b`.
std::optional<Update> selection(const Expr& target, const Expr& value) {
  std::vector<Expr> pair = value->operands;
  bool is_min = false;
  if (value->kind == ExprKind::Call) {
    const std::string& name = value->callee->name;
    if (const Expr body = inlined(value)) return selection(target, body);
    is_min = name == "fmin" || name == "fminf";
    if (!value->callee->is_library || !(is_min || name == "fmax" || name == "fmaxf")) return std::nullopt;
  } else if (value->kind == ExprKind::Conditional) {
    const Expr& test = value->operands[0];
    const bool is_less = test->text == "<" || test->text == "<=";
    if (test->kind != ExprKind::Binary || !(is_less || test->text == ">" || test->text == ">="))
      return std::nullopt;
    pair.erase(pair.begin());
    const bool in_order = std::ranges::equal(test->operands, pair, equal);
    if (!in_order && !std::equal(pair.rbegin(), pair.rend(), test->operands.begin(), equal))
      return std::nullopt;
    is_min = is_less == in_order;
  } else {
    return std::nullopt;
  }
  if (equal(unconverted(pair[1]), target)) std::swap(pair[0], pair[1]);
  if (!equal(unconverted(pair[0]), target)) return std::nullopt;
  // The comparison must order the values as the target's own type does.
  const bool is_promoted =
      same_type(unconverted(pair[1])->type, target->type) && value->type->kind == target->type->kind &&
      value->type->bytes > target->type->bytes && (value->type->is_signed || !target->type->is_signed);
  if (!same_type(value->type, target->type) && !is_promoted) return std::nullopt;
  const bool is_call = value->kind == ExprKind::Call;
  return Update{is_min ? (is_call ? Fold::NumberMin : Fold::Min) : (is_call ? Fold::NumberMax : Fold::Max),
                target, is_promoted ? unconverted(pair[1]) : as(target->type, pair[1])};
}

std::optional<Update> match(const Expr& expr) {
  const Expr& target = expr->operands[0];
  if (expr->kind != ExprKind::Assign)
    return folding(expr->text.substr(0, 1), target, cast(target->type, integer(1)));
  const Expr& value = expr->operands[1];
  if (expr->text != "=") return folding(expr->text.substr(0, expr->text.size() - 1), target, value);
  if (auto update = chain(target, value)) return update;
  return selection(target, unconverted(value));
}

Expr integer_extreme(const Type& type, bool is_largest) {
  const std::uint64_t largest = ~std::uint64_t{0} >> (64 - 8 * type->bytes + (type->is_signed ? 1 : 0));
  const Type literal_type = integer_type(std::max(type->bytes, int_type()->bytes), type->is_signed);
  const char* suffix = type->is_signed ? "" : "u";
  if (is_largest) return cast(type, constant(fmt::format("{:#x}{}", largest, suffix), literal_type));
  return cast(type,
              type->is_signed ? constant(fmt::format("(-{:#x} - 1)", largest), literal_type) : integer(0));
}

}  // namespace

std::optional<Update> as_update(const Expr& expr) {
  if (!is_store(expr)) return std::nullopt;
  const Expr& target = expr->operands[0];
  if (!is_integer(target->type) && target->type->kind != TypeKind::Floating) return std::nullopt;
  auto update = match(expr);
  if (!update || has_side_effects(target) || has_side_effects(update->term)) return std::nullopt;
  if (contains(update->term, [&](const Expr& part) { return equal(part, target); })) return std::nullopt;
  return update;
}

Expr identity_of(Fold fold, const Type& type) {
  if (is_integer(type)) {
    if (fold == Fold::Min || fold == Fold::Max) return integer_extreme(type, fold == Fold::Min);
    return cast(type, integer(fold == Fold::Product ? 1 : fold == Fold::And ? -1 : 0));
  }
  const std::string suffix = type->bytes == 4 ? "f" : "";
  if (fold == Fold::NumberMin || fold == Fold::NumberMax)
    return constant("__builtin_nan" + suffix + "(\"\")", type);
  if (fold == Fold::Min) return constant("__builtin_inf" + suffix + "()", type);
  if (fold == Fold::Max) return unary("-", identity_of(Fold::Min, type));
  // -0 + x is x for every x, and 0 + -0 is not.
  return fold == Fold::Product ? constant("1.0" + suffix, type) : unary("-", constant("0.0" + suffix, type));
}

Expr fold_into(const Update& update) {
  static const std::map<Fold, std::string> kOperators{
      {Fold::Sum, "+"}, {Fold::Product, "*"}, {Fold::And, "&"}, {Fold::Or, "|"},
      {Fold::Xor, "^"}, {Fold::Min, "<"},     {Fold::Max, ">"}};
  const auto& [fold, target, term] = update;
  if (fold == Fold::NumberMin || fold == Fold::NumberMax) {
    const Expr is_better = binary("||", binary(fold == Fold::NumberMin ? "<" : ">", term, target),
                                  verbatim("__builtin_isnan($0)", int_type(), {target}));
    return assign("=", target, conditional(is_better, term, target));
  }
  const std::string& op = kOperators.at(fold);
  if (fold == Fold::Min || fold == Fold::Max)
    return assign("=", target, conditional(binary(op, term, target), term, target));
  return assign(op + "=", target, is_integer(target->type) ? as(wrapping_type(target->type), term) : term);
}

}  // namespace floe
