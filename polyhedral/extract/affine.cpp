#include "polyhedral/extract/affine.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/extract/wraps.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// A requirement that sizes of 100 and more cannot meet would only ever send real runs to the original loops.
constexpr std::int64_t kLargeSize = 100;
/// With parameters up to 2^40 (see kLargestParameter), no bound built from such constants overflows.
constexpr std::int64_t kLargestFactor = std::int64_t{1} << 22;
/// More pieces than any clamp or border rule has; isl's cost grows steeply with them.
constexpr unsigned kMostPieces = 16;

/// A remainder by a smaller constant counts time levels or colours, and is best left as it is.
constexpr std::int64_t kSmallestRing = 6;

using Affine = std::optional<isl::pw_aff>;

/// Whether it can be evaluated even where the source would not have.
bool is_harmless(const Expr& expr) {
  return !contains(expr, [](const Expr& part) {
    const auto path = path_of(part);
    return part->kind == ExprKind::Call || (is_binary(part, {"/", "%"}) && is_integer(part->type)) ||
           (is_lvalue(part) && (!path || path->pointer_steps() > 0 || part->kind == ExprKind::Index));
  });
}

bool contains_name(const Stmt& region, const std::string& name) {
  bool found = false;
  visit_exprs(region,
              [&](const Expr& expr) { found = found || (expr->variable && expr->variable->name == name); });
  return found;
}

std::string name_for(const Expr& definition) {
  if (definition->variable) return definition->variable->name + "_start";
  if (!is_binary(definition, {"/", "%"}) || definition->operands[1]->kind != ExprKind::Conditional)
    return identifier_from(to_c(definition));
  // A divisor that is kept from being zero goes by its usual value.
  return identifier_from(to_c(definition->operands[0]) + (definition->text == "/" ? " per " : " mod ") +
                         to_c(definition->operands[1]->operands[1]));
}

}  // namespace

/// One expression's reading, which gathers the points where C would wrap.
class AffineReader::Reading {
 public:
  Reading(AffineReader& reader, const Scope& scope)
      : reader_(reader), scope_(scope), wraps_(isl::set::empty(scope.where.space())) {}

  [[nodiscard]] const isl::set& wraps() const { return wraps_; }

  Affine exact(const Expr& expr) {
    Affine value = modular(expr);
    const bool may_wrap = is_conversion(expr)
                              ? !index_within(expr) && !holds_all_of(expr->type, expr->operands[0]->type)
                              : !expr->type->is_signed && !expr->operands.empty() && !is_lvalue(expr);
    if (value && may_wrap && is_integer(expr->type))
      wraps_ = wraps_.unite(out_of_range(*value, expr->type).intersect(scope_.where));
    return value;
  }

  std::optional<isl::set> truth(const Expr& expr) {
    if (auto set = structural_truth(expr)) return set;
    const Expr number = is_integer(expr->type) ? expr : unary("!", unary("!", expr));
    const Affine value = is_logical(number) ? parameter(number) : exact(number);
    return value ? std::optional(value->ne_set(constant(0))) : std::nullopt;
  }

 private:
  static bool is_logical(const Expr& expr) {
    return is_binary(expr, {"&&", "||", "<", "<=", ">", ">=", "==", "!="}) ||
           (expr->kind == ExprKind::Unary && expr->text == "!");
  }

  [[nodiscard]] isl::pw_aff constant(std::int64_t value) const {
    return constant_function(scope_.rank(), value);
  }

  /// Reads a part that is evaluated only at the points of `part`.
  template <class Read>
  auto only_at(const isl::set& part, const Read& read) {
    const Scope whole = std::exchange(scope_, scope_.within(part));
    auto result = read();
    scope_ = whole;
    return result;
  }

  std::optional<isl::set> structural_truth(const Expr& expr) {
    const std::vector<Expr>& operands = expr->operands;
    if (!is_logical(expr)) return std::nullopt;
    if (is_binary(expr, {"<", "<=", ">", ">=", "==", "!="})) return comparison(expr);
    const auto first = truth(operands[0]);
    if (!first) return std::nullopt;
    if (expr->text == "!") return first->complement();
    const bool is_and = expr->text == "&&";
    const auto second = only_at(is_and ? *first : first->complement(), [&] { return truth(operands[1]); });
    if (!second) return std::nullopt;
    return (is_and ? first->intersect(*second) : first->unite(*second)).coalesce();
  }

  /// `(unsigned)i < (unsigned)n` tests both ends at once, since a negative i exceeds every signed n.
  std::optional<isl::set> range_test(const Expr& expr) {
    const auto signed_operand = [](const Expr& side) {
      const bool is_reinterpreted =
          is_conversion(side) && is_integer(side->type) && !side->type->is_signed &&
          is_integer(side->operands[0]->type) && side->operands[0]->type->is_signed &&
          side->operands[0]->type->bytes <= side->type->bytes && !index_within(side);
      return is_reinterpreted ? side->operands[0] : nullptr;
    };
    const Expr index = signed_operand(expr->operands[0]);
    if (!is_binary(expr, {"<", ">="}) || !index || expr->operands[0]->kind != ExprKind::Cast ||
        !signed_operand(expr->operands[1]))
      return std::nullopt;
    const Affine a = exact(index);
    const Affine b = a ? exact(expr->operands[1]) : std::nullopt;
    if (!a || !b) return std::nullopt;
    const isl::set inside = a->ge_set(constant(0)).intersect(a->lt_set(*b));
    return (expr->text == "<" ? inside : inside.complement()).coalesce();
  }

  std::optional<isl::set> comparison(const Expr& expr) {
    if (auto set = range_test(expr)) return set;
    const Affine a = exact(expr->operands[0]);
    const Affine b = a ? exact(expr->operands[1]) : std::nullopt;
    if (!a || !b) return std::nullopt;
    const std::string& op = expr->text;
    if (op == "==" || op == "!=") return (op == "==" ? a->eq_set(*b) : a->ne_set(*b)).coalesce();
    if (op[0] == '<') return (op == "<" ? a->lt_set(*b) : a->le_set(*b)).coalesce();
    return (op == ">" ? a->gt_set(*b) : a->ge_set(*b)).coalesce();
  }

  /// The value, up to multiples of 2 to the width of its type.
  Affine modular(const Expr& expr) {
    if (!is_integer(expr->type)) return std::nullopt;
    if (const Affine value = structural(expr); value && value->n_piece() <= kMostPieces) return value;
    return parameter(expr);
  }

  Affine parameter(const Expr& expr) {
    const Variable variable = reader_.parameter_for(expr, scope_);
    return variable ? Affine(parameter_function(scope_.rank(), variable->name)) : std::nullopt;
  }

  Affine structural(const Expr& expr) {
    const std::vector<Expr>& operands = expr->operands;
    if (expr->kind == ExprKind::Integer)
      return expr->value < 0 && !expr->type->is_signed ? Affine() : constant(expr->value);
    if (expr->kind == ExprKind::Variable) {
      const auto counter = std::ranges::find(scope_.counters, expr->variable);
      if (counter == scope_.counters.end() || reader_.data_counters_.contains(*counter)) return std::nullopt;
      return coordinate(scope_.rank(), static_cast<int>(counter - scope_.counters.begin()));
    }
    if (is_conversion(expr))
      return operands[0]->type->bytes >= expr->type->bytes && !index_within(expr) ? modular(operands[0])
                                                                                  : exact(operands[0]);
    if (is_logical(expr)) {
      const auto set = structural_truth(expr);
      return set ? Affine(flag(expr, *set).value_or(set->indicator_function())) : std::nullopt;
    }
    if (expr->kind == ExprKind::Unary && (expr->text == "-" || expr->text == "+")) {
      const Affine value = modular(operands[0]);
      return value && expr->text == "-" ? value->neg() : value;
    }
    if (is_binary(expr, {"+", "-", "*"})) return ring_operation(expr);
    if (Affine value = is_binary(expr, {"%", "&"}) ? by_size(expr) : std::nullopt) return value;
    if (is_binary(expr, {"/", "%", "<<", ">>", "&", "^"})) return by_constant(expr);
    if (expr->kind == ExprKind::Conditional) return choice(expr);
    return expr->kind == ExprKind::Call ? call(expr) : std::nullopt;
  }

  static std::optional<std::int64_t> small_constant(const isl::pw_aff& function) {
    const auto value = as_constant(function);
    return value && std::abs(*value) <= kLargestFactor ? value : std::nullopt;
  }

  Affine ring_operation(const Expr& expr) {
    const Affine a = modular(expr->operands[0]);
    const Affine b = a ? modular(expr->operands[1]) : std::nullopt;
    if (!a || !b) return std::nullopt;
    if (expr->text != "*") return expr->text == "+" ? a->add(*b) : a->sub(*b);
    if (const auto factor = small_constant(*a)) return b->scale(*factor);
    if (const auto factor = small_constant(*b)) return a->scale(*factor);
    return std::nullopt;
  }

  /// `e % n` and `e & (n - 1)`.
  Affine by_size(const Expr& expr) {
    const Expr& divisor = expr->operands[1];
    if (!scope_.varies(expr->operands[0]) || scope_.varies(divisor)) return std::nullopt;
    const bool is_mask = expr->text == "&";
    const Affine a = is_mask ? modular(expr->operands[0]) : exact(expr->operands[0]);
    const Affine b = a ? exact(divisor) : std::nullopt;
    if (!a || !b) return std::nullopt;
    const isl::pw_aff size = is_mask ? b->add_constant(1) : *b;
    const auto fixed = as_constant(size);
    if (fixed &&
        (*fixed < kSmallestRing || (is_mask && !std::has_single_bit(static_cast<std::uint64_t>(*fixed)))))
      return std::nullopt;
    const Affine value =
        wrapped(*a, size, is_mask ? Remainder::Masked : Remainder::Truncated, scope_, reader_,
                to_c(divisor) + " is too small for the distance that wraps around it");
    return value && (!is_mask || fixed || require_low_bits(divisor)) ? value : std::nullopt;
  }

  bool require_low_bits(const Expr& mask) {
    const Expr bits = affine_subscript_index(mask);
    const Affine stray = parameter(binary("&", index_add(bits, 1), bits));
    return stray && reader_.rule_out(stray->ne_set(constant(0)).intersect(scope_.where), scope_.where,
                                     to_c(index_add(bits, 1)) + " is not a power of two", true);
  }

  /// The truth of a test of parity, such as `t % 2 == 0`, as a function without pieces.
  Affine flag(const Expr& condition, const isl::set& holds) {
    Expr parity;
    floe::visit(condition, [&](const Expr& part) {
      if (!parity && is_binary(part, {"%", "&"})) parity = part;
    });
    const Affine bit = parity && holds.involves_locals() ? modular(parity) : std::nullopt;
    if (!bit || bit->n_piece() != 1) return std::nullopt;
    for (const isl::pw_aff& value : {*bit, constant(1).sub(*bit)})
      if (scope_.where.is_subset(value.eq_set(holds.indicator_function()))) return value;
    return std::nullopt;
  }

  Affine by_constant(const Expr& expr) {
    const Affine a = exact(expr->operands[0]);
    const Affine b = a ? exact(expr->operands[1]) : std::nullopt;
    const auto number = b ? small_constant(*b) : std::nullopt;
    if (!a || !number) return std::nullopt;
    const std::string& op = expr->text;
    if (op == "^") return *number == 1 ? Affine(a->add_constant(1).sub(a->mod(2).scale(2))) : std::nullopt;
    if (op == "&")
      return *number >= 0 && std::has_single_bit(static_cast<std::uint64_t>(*number + 1))
                 ? Affine(a->mod(*number + 1))
                 : std::nullopt;
    if (op == "<<" || op == ">>") {
      if (*number < 0 || *number > std::countr_zero<std::uint64_t>(kLargestFactor)) return std::nullopt;
      return op == "<<" ? a->scale(1L << *number) : a->scale_down(1L << *number).floor();
    }
    if (*number == 0) return std::nullopt;
    // C rounds towards zero, which is downwards where the dividend is not negative.
    const isl::pw_aff divisor = constant(std::abs(*number));
    const bool is_natural = !expr->type->is_signed || scope_.where.is_subset(a->ge_set(constant(0)));
    const isl::pw_aff quotient = is_natural ? a->div(divisor).floor() : a->tdiv_q(divisor);
    if (op == "%") return a->sub(quotient.mul(divisor));
    return *number > 0 ? quotient : quotient.neg();
  }

  Affine choice(const Expr& expr) {
    const auto holds = truth(expr->operands[0]);
    if (!holds) return std::nullopt;
    const isl::set fails = holds->complement();
    const Affine a = only_at(*holds, [&] { return exact(expr->operands[1]); });
    const Affine b = only_at(fails, [&] { return exact(expr->operands[2]); });
    if (!a || !b) return std::nullopt;
    const Affine bit = flag(expr->operands[0], *holds);
    if (const auto gap = bit ? small_constant(a->sub(*b)) : std::nullopt; bit && gap)
      return b->add(bit->scale(*gap));
    const isl::set first = scope_.varies(expr->operands[2]) == scope_.varies(expr->operands[1]) ? *holds
                           : scope_.varies(expr->operands[1]) ? with_ties(*holds, *a, *b)
                                                              : with_ties(fails, *b, *a).complement();
    return without_idle_pieces(a->intersect_domain(first).union_add(b->subtract_domain(first)), scope_.where);
  }

  /// A clamp such as `max(i - 1, 0)` has two equal values at i = 1. That point belongs with the interior,
  /// where `moving` is chosen, if this makes its set no more complex.
  static isl::set with_ties(const isl::set& chosen, const isl::pw_aff& moving, const isl::pw_aff& fixed) {
    isl::set wider = chosen.unite(moving.eq_set(fixed)).coalesce();
    return wider.n_basic_set() <= chosen.n_basic_set() ? wider : chosen;
  }

  Affine call(const Expr& expr) {
    const Callee& callee = *expr->callee;
    const bool is_abs =
        callee.is_library && (callee.name == "abs" || callee.name == "labs" || callee.name == "llabs");
    if (!is_abs && !callee.helper) return std::nullopt;
    const Affine a = exact(expr->operands.front());
    const Affine b = exact(expr->operands.back());
    if (!a || !b) return std::nullopt;
    if (is_abs) return a->max(a->neg());
    if (min_operands(expr).size() > 1) return a->min(*b);
    return max_operands(expr).size() > 1 ? a->max(*b) : a->div(*b).floor();
  }

  AffineReader& reader_;
  Scope scope_;
  isl::set wraps_;
};

bool Scope::varies(const Expr& expr) const {
  return std::ranges::any_of(counters, [&](const Variable& counter) { return mentions(expr, counter); });
}

isl::pw_aff without_idle_pieces(const isl::pw_aff& function, const isl::set& where) {
  isl::pw_aff kept = function.coalesce();
  std::vector<isl::aff> active;
  isl::pw_aff(kept).foreach_piece([&](const isl::set& domain, const isl::multi_aff& piece) {
    if (domain.is_disjoint(where))
      kept = kept.subtract_domain(domain);
    else
      active.push_back(piece.at(0));
  });
  return active.empty() ? function : active.size() == 1 ? isl::pw_aff(active.front()) : kept;
}

isl::set out_of_range(const isl::pw_aff& value, const Type& type) {
  const isl::pw_aff zero = constant_function(rank_of(value.domain()), 0);
  const isl::val limit = isl::val(isl_context(), 8 * type->bytes - (type->is_signed ? 1 : 0)).pow2();
  return value.lt_set(type->is_signed ? zero.add_constant(limit.neg()) : zero)
      .unite(value.ge_set(zero.add_constant(limit)));
}

std::optional<isl::pw_aff> AffineReader::value(const Expr& expr, const Scope& scope) {
  Reading reading(*this, scope);
  const Affine result = reading.exact(expr);
  return result && rule_out(reading.wraps(), scope.where,
                            to_c(rewrite(expr, with_fewer_casts)) + " wraps around")
             ? result
             : std::nullopt;
}

std::optional<isl::set> AffineReader::test(const Expr& condition, const Scope& scope, isl::set& wraps) {
  Reading reading(*this, scope);
  auto holds = reading.truth(condition);
  wraps = wraps.unite(reading.wraps());
  return holds;
}

Outcomes AffineReader::outcomes(const Expr& condition, const Scope& scope) {
  isl::set wraps = isl::set::empty(scope.where.space());
  const auto holds = test(condition, scope, wraps);
  if (holds && rule_out(wraps, scope.where, "a condition wraps around"))
    return {scope.where.intersect(*holds).coalesce(), scope.where.subtract(*holds).coalesce(), true};
  if (!is_logical(condition)) return {scope.where, scope.where};
  const bool is_and = condition->text == "&&";
  const Outcomes first = outcomes(condition->operands[0], scope);
  const Scope rest{scope.counters, is_and ? first.may_hold : first.may_fail,
                   scope.is_certain && first.is_exact};
  const Outcomes second = outcomes(condition->operands[1], rest);
  return is_and ? Outcomes{second.may_hold, scope.where} : Outcomes{scope.where, second.may_fail};
}

isl::set AffineReader::possible_parameters(bool only_large, const isl::set& among) const {
  isl::set possible = all_tuples(0).intersect_params(among);
  for (const Parameter& parameter : kernel_.parameters) {
    const Variable& variable = parameter.variable;
    if (!is_integer(variable->type)) continue;
    const isl::pw_aff value = parameter_function(0, variable->name);
    const isl::pw_aff limit = constant_function(0, kLargestParameter);
    possible = possible.subtract(out_of_range(value, variable->type))
                   .intersect(value.le_set(limit))
                   .intersect(value.ge_set(limit.neg()));
    const isl::set large = possible.intersect(value.ge_set(constant_function(0, kLargeSize)));
    if (only_large && !large.is_empty()) possible = large;
  }
  return possible.params();
}

bool AffineReader::rule_out(const isl::set& bad, const isl::set& where, const std::string& failure,
                            bool may_be_small) {
  if (bad.is_empty()) return true;
  const isl::set possible = possible_parameters(false, kernel_.context);
  const isl::set failing = bad.params().intersect(possible).coalesce();
  if (failing.is_empty()) return true;
  const isl::set large = where.params().intersect(possible_parameters(!may_be_small, kernel_.context));
  if ((large.is_empty() ? where.params().intersect(possible) : large).is_subset(failing)) return false;
  const isl::set holds = failing.gist(possible).complement().coalesce();
  const auto implies_it = [&](const Requirement& known) { return known.holds.is_subset(holds); };
  if (std::ranges::none_of(kernel_.requirements, implies_it))
    kernel_.requirements.push_back({holds, failure});
  return true;
}

isl::set AffineReader::meeting_requirements() const {
  isl::set parameters = kernel_.context;
  for (const Requirement& requirement : kernel_.requirements)
    parameters = parameters.intersect(requirement.holds);
  return parameters;
}

bool AffineReader::is_unusual(const isl::set& bad) const {
  return bad.is_empty() || bad.params().is_disjoint(possible_parameters(true, meeting_requirements()));
}

bool AffineReader::is_ruled_out(const isl::set& bad) const {
  return bad.is_empty() || bad.params().is_disjoint(possible_parameters(false, meeting_requirements()));
}

Variable AffineReader::known_parameter(const Expr& expr, const Scope& scope) const {
  for (const Parameter& parameter : kernel_.parameters) {
    if (parameter.variable == expr->variable) return parameter.variable;
    if (parameter.definition && expr->kind != ExprKind::Variable && equal(parameter.definition, expr) &&
        scope.where.params().is_subset(parameter.is_evaluated))
      return parameter.variable;
  }
  return nullptr;
}

Variable AffineReader::add_parameter(const Expr& definition, const isl::set& is_evaluated) {
  const auto is_taken = [&](const std::string& name) {
    return contains_name(kernel_.region->body, name) ||
           std::ranges::any_of(kernel_.parameters,
                               [&](const Parameter& other) { return other.variable->name == name; });
  };
  const std::string base = name_for(definition);
  std::string name = base;
  for (int number = 2; is_taken(name); ++number) name = base + std::to_string(number);
  kernel_.parameters.push_back(
      {make_variable(name, with_const(definition->type, true)), definition, is_evaluated});
  return kernel_.parameters.back().variable;
}

isl::pw_aff AffineReader::value_as_parameter(const Expr& index, const Scope& scope) {
  const Expr definition = with_parameters(index, scope);
  const Variable known = known_parameter(definition, scope);
  return parameter_function(
      scope.rank(), (known ? known : add_parameter(definition, scope.where.params().coalesce()))->name);
}

Expr AffineReader::value_on_entry(const Variable& variable) {
  return reference(add_parameter(reference(variable), all_parameters()));
}

Variable AffineReader::parameter_for(const Expr& expr, const Scope& scope) {
  if (Variable known = known_parameter(expr, scope)) return known;
  if (scope.varies(expr) || !stores_.is_stable(expr)) return nullptr;
  if (const Variable& variable = expr->variable) {
    kernel_.parameters.push_back({variable, nullptr, all_parameters()});
    const isl::pw_aff value = parameter_function(0, variable->name);
    if (!variable->type->is_signed)
      kernel_.context = kernel_.context.intersect(value.ge_set(constant_function(0, 0)).params());
    return variable;
  }
  const bool is_plain = is_harmless(expr);
  if (!scope.is_certain && !is_plain) return nullptr;
  // Arithmetic that the source does not reach might overflow, so it too waits for its scope.
  const bool is_always_safe = is_plain && !contains(expr, [](const Expr& part) {
                                return is_binary(part, {"+", "-", "*", "<<"}) && part->type != index_type();
                              });
  return add_parameter(expr, is_always_safe ? all_parameters() : scope.where.params().coalesce());
}

Expr AffineReader::with_parameters(const Expr& expr, const Scope& scope) const {
  if (const Variable known = known_parameter(expr, scope)) return reference(known);
  std::vector<Expr> operands = expr->operands;
  for (Expr& operand : operands) operand = with_parameters(operand, scope);
  return with_operands(expr, std::move(operands));
}

}  // namespace floe
