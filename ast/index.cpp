#include "ast/index.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

std::shared_ptr<const Helper> make_helper(std::string name, const std::string& value) {
  std::string definition = "static inline long " + name + "(long a_, long b_) { return " + value + "; }";
  return std::make_shared<const Helper>(Helper{std::move(name), std::move(definition)});
}

const auto kMin = make_helper("floe_min", "a_ < b_ ? a_ : b_");
const auto kMax = make_helper("floe_max", "a_ > b_ ? a_ : b_");
const auto kFloorDivide = make_helper("floe_floor_div", "a_ / b_ - (a_ % b_ < 0)");

bool calls(const Expr& expr, const std::shared_ptr<const Helper>& helper) {
  return expr->kind == ExprKind::Call && expr->callee->helper == helper;
}

bool is_extremum(const Expr& expr) { return calls(expr, kMin) || calls(expr, kMax); }

/// The program's own `long` arithmetic has a type object of its own, and is never rearranged.
bool is_index(const Expr& expr) { return expr->type == index_type(); }

Expr index_node(ExprKind kind, std::string text, std::vector<Expr> operands) {
  return make_expr(
      {.kind = kind, .type = index_type(), .text = std::move(text), .operands = std::move(operands)});
}

Expr literal(std::int64_t value) { return make_expr({.type = index_type(), .value = value}); }

/// Whether C gives the printed form of an index expression a 64-bit signed type.
bool prints_wide(const Expr& expr) {
  if (expr->kind == ExprKind::Convert) return false;
  if (expr->kind == ExprKind::Integer) return !std::in_range<int>(expr->value);
  const bool from_operands = expr->kind == ExprKind::Binary || expr->kind == ExprKind::Conditional;
  if (from_operands && is_index(expr))
    return std::any_of(expr->operands.end() - 2, expr->operands.end(), prints_wide);
  return same_type(expr->type, index_type());
}

Expr widened(const Expr& expr) {
  if (prints_wide(expr)) return expr;
  return index_node(ExprKind::Cast, "", {expr->kind == ExprKind::Convert ? expr->operands[0] : expr});
}

/// An atom as an operand. C widens a narrow one unasked, but would make a sum with a `size_t` unsigned.
Expr as_operand(const Expr& atom) {
  if (same_type(atom->type, index_type())) return atom;
  const bool is_unsigned = !atom->type->is_signed && atom->type->bytes >= int_type()->bytes;
  return index_node(is_unsigned ? ExprKind::Cast : ExprKind::Convert, "", {atom});
}

Expr arithmetic(const std::string& op, const Expr& a, const Expr& b) {
  if (prints_wide(a) || prints_wide(b)) return index_node(ExprKind::Binary, op, {a, b});
  if (a->kind == ExprKind::Integer) return index_node(ExprKind::Binary, op, {a, widened(b)});
  return index_node(ExprKind::Binary, op, {widened(a), b});
}

std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result))
    throw Refusal("a constant in a bound or subscript does not fit in 64 bits");
  return result;
}

/// offset + the sum of factor * atom, with the atoms in the order in which they first appear.
struct Linear {
  struct Term {
    Expr atom;
    std::int64_t factor;
  };
  std::vector<Term> terms;
  std::int64_t offset = 0;

  void add(const Linear& other, std::int64_t scale) {
    offset = multiply_add(other.offset, scale, offset);
    for (const Term& term : other.terms) {
      auto same = std::ranges::find_if(terms, [&](const Term& own) { return equal(own.atom, term.atom); });
      if (same == terms.end()) same = terms.insert(same, {term.atom, 0});
      same->factor = multiply_add(term.factor, scale, same->factor);
    }
    std::erase_if(terms, [](const Term& term) { return term.factor == 0; });
  }
};

Linear atom(const Expr& expr) { return {{{expr, 1}}}; }

Linear combine(Linear a, const Linear& b, std::int64_t scale) {
  a.add(b, scale);
  return a;
}

Linear linear(const Expr& expr);
Expr extremum(const std::shared_ptr<const Helper>& helper, const std::vector<Expr>& operands);

/// -min(a, b) + c is max(c - a, c - b), which often loses its constants.
Expr moved_into_extremum(const Linear& sum) {
  const auto& [call, factor] = sum.terms.front();
  std::vector<Expr> operands = call->operands;
  for (Expr& operand : operands) operand = index_add(index_multiply(literal(factor), operand), sum.offset);
  return extremum(calls(call, kMin) == (factor > 0) ? kMin : kMax, operands);
}

Expr to_expr(Linear sum) {
  if (sum.terms.size() == 1 && is_extremum(sum.terms[0].atom) && (sum.offset != 0 || sum.terms[0].factor < 0))
    return moved_into_extremum(sum);
  std::ranges::stable_partition(sum.terms, [](const Linear::Term& term) { return term.factor > 0; });
  Expr result;
  if (sum.terms.empty() || (sum.terms[0].factor < 0 && sum.offset > 0))
    result = literal(std::exchange(sum.offset, 0));
  for (const auto& [part, factor] : sum.terms) {
    const std::int64_t shown = result ? std::abs(factor) : factor;
    Expr term = as_operand(part);
    if (shown != 1)
      term = shown == -1 ? index_node(ExprKind::Unary, "-", {widened(term)})
                         : arithmetic("*", literal(shown), term);
    result = result ? arithmetic(factor > 0 ? "+" : "-", result, term) : term;
  }
  if (sum.offset == 0) return result;
  return arithmetic(sum.offset > 0 ? "+" : "-", result, literal(std::abs(sum.offset)));
}

std::vector<Expr> flattened(const Expr& expr, const std::shared_ptr<const Helper>& helper) {
  if (!calls(expr, helper)) return {expr};
  std::vector<Expr> all;
  for (const Expr& operand : expr->operands)
    std::ranges::copy(flattened(operand, helper), std::back_inserter(all));
  return all;
}

/// Of operands a constant apart, only one can decide.
Expr extremum(const std::shared_ptr<const Helper>& helper, const std::vector<Expr>& operands) {
  std::vector<Expr> kept;
  for (const Expr& nested : operands) {
    for (const Expr& operand : flattened(simplify_index(nested), helper)) {
      const auto gap = [&](const Expr& other) { return combine(linear(operand), linear(other), -1); };
      const auto rival =
          std::ranges::find_if(kept, [&](const Expr& other) { return gap(other).terms.empty(); });
      if (rival == kept.end())
        kept.push_back(operand);
      else if ((gap(*rival).offset < 0) == (helper == kMin))
        *rival = operand;
    }
  }
  Expr result = kept.front();
  for (std::size_t k = 1; k < kept.size(); ++k) result = call_helper(helper, index_type(), {result, kept[k]});
  return result;
}

bool divides_terms(std::int64_t divisor, const Linear& sum) {
  return std::ranges::all_of(sum.terms, [&](const Linear::Term& term) { return term.factor % divisor == 0; });
}

Linear floor_quotient(Linear sum, std::int64_t divisor) {
  if (!divides_terms(divisor, sum))
    return atom(call_helper(kFloorDivide, index_type(), {to_expr(sum), literal(divisor)}));
  for (Linear::Term& term : sum.terms) term.factor /= divisor;
  sum.offset = sum.offset / divisor - (sum.offset % divisor < 0 ? 1 : 0);
  return sum;
}

Linear linear_binary(const Expr& expr) {
  const std::string& op = expr->text;
  const Linear a = linear(expr->operands[0]);
  const Linear b = linear(expr->operands[1]);
  if (op == "+" || op == "-") return combine(a, b, op == "+" ? 1 : -1);
  if (op == "*") {
    if (a.terms.empty()) return combine({}, b, a.offset);
    return b.terms.empty() ? combine({}, a, b.offset) : atom(arithmetic("*", to_expr(a), to_expr(b)));
  }
  if (op != "/" && op != "%") return atom(expr);
  if (b.terms.empty() && b.offset > 0) {
    if (a.terms.empty()) return {{}, op == "/" ? a.offset / b.offset : a.offset % b.offset};
    if (divides_terms(b.offset, a) && a.offset % b.offset == 0)
      return op == "/" ? floor_quotient(a, b.offset) : Linear{};
  }
  return atom(index_node(ExprKind::Binary, op, {to_expr(a), to_expr(b)}));
}

Linear linear(const Expr& expr) {
  if (expr->kind == ExprKind::Integer) return {{}, expr->value};
  if (!is_index(expr)) return atom(expr);
  const std::vector<Expr>& operands = expr->operands;
  if (expr->kind == ExprKind::Cast || expr->kind == ExprKind::Convert)
    return is_integer(operands[0]->type) ? linear(operands[0]) : atom(expr);
  if (expr->kind == ExprKind::Unary && expr->text == "-") return combine({}, linear(operands[0]), -1);
  if (expr->kind == ExprKind::Binary) return linear_binary(expr);
  if (calls(expr, kFloorDivide)) return floor_quotient(linear(operands[0]), linear(operands[1]).offset);
  if (!is_extremum(expr)) return atom(expr);
  const Expr simple = extremum(expr->callee->helper, operands);
  return is_extremum(simple) ? atom(simple) : linear(simple);
}

std::optional<bool> compare(const std::string& op, std::int64_t difference) {
  const std::map<std::string, bool> outcomes{{"<", difference < 0},   {"<=", difference <= 0},
                                             {">", difference > 0},   {">=", difference >= 0},
                                             {"==", difference == 0}, {"!=", difference != 0}};
  const auto found = outcomes.find(op);
  return found == outcomes.end() ? std::nullopt : std::optional(found->second);
}

bool is_index_comparison(const Expr& expr) {
  return expr->kind == ExprKind::Binary && compare(expr->text, 0) &&
         std::ranges::all_of(expr->operands, is_index);
}

/// Whether C's choice of a narrower type for an index operand would make no difference to this node.
bool takes_any_width(const Expr& expr) {
  return is_index(expr) || expr->kind == ExprKind::Index || expr->kind == ExprKind::Cast ||
         (expr->kind == ExprKind::Convert && expr->type->kind == TypeKind::Floating);
}

}  // namespace

Expr simplify_index(const Expr& index) { return to_expr(linear(index)); }

Expr index_add(const Expr& a, const Expr& b) { return to_expr(combine(linear(a), linear(b), 1)); }

Expr index_add(const Expr& a, std::int64_t b) { return index_add(a, literal(b)); }

Expr index_subtract(const Expr& a, const Expr& b) { return to_expr(combine(linear(a), linear(b), -1)); }

Expr index_multiply(const Expr& a, const Expr& b) { return index_binary("*", a, b); }

Expr index_min(const Expr& a, const Expr& b) { return extremum(kMin, {a, b}); }

Expr index_max(const Expr& a, const Expr& b) { return extremum(kMax, {a, b}); }

Expr index_floor_divide(const Expr& a, std::int64_t divisor) {
  return to_expr(floor_quotient(linear(a), divisor));
}

Expr index_binary(const std::string& op, const Expr& a, const Expr& b) {
  if (!compare(op, 0)) return simplify_index(index_node(ExprKind::Binary, op, {a, b}));
  const Linear difference = combine(linear(a), linear(b), -1);
  if (difference.terms.empty()) return integer(compare(op, difference.offset) == true ? 1 : 0);
  return binary(op, simplify_index(a), simplify_index(b));
}

std::vector<Expr> min_operands(const Expr& index) { return flattened(simplify_index(index), kMin); }

std::vector<Expr> max_operands(const Expr& index) { return flattened(simplify_index(index), kMax); }

std::optional<std::int64_t> index_constant(const Expr& index) {
  const Linear sum = linear(index);
  return sum.terms.empty() ? std::optional(sum.offset) : std::nullopt;
}

std::int64_t index_divisor(const Expr& index) {
  const Linear sum = linear(index);
  std::int64_t divisor = std::abs(sum.offset);
  for (const Linear::Term& term : sum.terms) divisor = std::gcd(divisor, term.factor);
  return divisor;
}

std::optional<std::int64_t> index_coefficient(const Expr& index, const Variable& counter) {
  std::int64_t coefficient = 0;
  for (const auto& [part, factor] : linear(index).terms) {
    if (part->variable == counter)
      coefficient = factor;
    else if (mentions(part, counter))
      return std::nullopt;
  }
  return coefficient;
}

Expr substitute_index(const Expr& expr, const Variable& counter, const Expr& value) {
  if (expr->variable == counter) return simplify_index(value);
  std::vector<Expr> operands = expr->operands;
  for (Expr& operand : operands) operand = substitute_index(operand, counter, value);
  if (operands == expr->operands) return expr;
  if (is_index_comparison(expr)) return index_binary(expr->text, operands[0], operands[1]);
  if (!takes_any_width(expr))
    for (std::size_t k = 0; k < operands.size(); ++k)
      if (operands[k] != expr->operands[k] && is_index(expr->operands[k])) operands[k] = widened(operands[k]);
  const Expr result = with_operands(expr, std::move(operands));
  return is_index(result) && !has_side_effects(result) ? simplify_index(result) : result;
}

Stmt substitute_index(const Stmt& stmt, const Variable& counter, const Expr& value) {
  return map_exprs(stmt, [&](const Expr& expr) { return substitute_index(expr, counter, value); });
}

}  // namespace floe
