#include "polyhedral/extract/flat.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/cases.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

using Factors = std::vector<Expr>;

/// coefficient * the product of the factors, which depend on no counter.
struct Term {
  Factors factors;
  Expr coefficient;
};
using Terms = std::vector<Term>;

bool is_operation(const Expr& expr, const char* op) {
  return expr->kind == ExprKind::Binary && expr->type == index_type() && expr->text == op;
}

/// `from` without one copy of each of `factors`, if it has them all.
std::optional<Factors> divided(Factors from, const Factors& factors) {
  for (const Expr& factor : factors) {
    const auto same = std::ranges::find_if(
        from, [&](const Expr& other) { return index_constant(index_subtract(other, factor)) == 0; });
    if (same == from.end()) return std::nullopt;
    from.erase(same);
  }
  return from;
}

Expr product(const Factors& factors, std::int64_t scale) {
  return std::accumulate(factors.begin(), factors.end(), simplify_index(integer(scale)), index_multiply);
}

void multiply(Term& term, const Expr& factor) {
  if (index_constant(factor)) {
    term.coefficient = index_multiply(term.coefficient, factor);
  } else if (factor->kind == ExprKind::Unary && factor->type == index_type() && factor->text == "-") {
    multiply(term, integer(-1));
    multiply(term, factor->operands[0]);
  } else if (is_operation(factor, "*")) {
    for (const Expr& part : factor->operands) multiply(term, part);
  } else {
    term.factors.push_back(simplify_index(factor));
  }
}

/// Multiplies out an index expression, leaving whole the sums that are factors, such as `n + 2`.
Terms terms_of(const Expr& index, const Scope& scope, Stores& stores) {
  const std::vector<Expr>& operands = index->operands;
  if (!has_symbolic_product(index)) return {{{}, index}};
  if (is_operation(index, "+") || is_operation(index, "-")) {
    Terms terms = terms_of(operands[0], scope, stores);
    for (Term term : terms_of(operands[1], scope, stores)) {
      multiply(term, integer(index->text == "+" ? 1 : -1));
      terms.push_back(std::move(term));
    }
    return terms;
  }
  const auto is_invariant = [&](const Expr& part) { return !scope.varies(part) && stores.is_stable(part); };
  if (!is_operation(index, "*") || std::ranges::none_of(operands, is_invariant)) return {{{}, index}};
  const int fixed = index_constant(operands[0]) || !is_invariant(operands[1]) ? 0 : 1;
  Terms terms = terms_of(operands[1 - fixed], scope, stores);
  for (Term& term : terms) multiply(term, operands[fixed]);
  return terms;
}

/// A stride is scale * the product of the factors.
struct Stride {
  Factors factors;
  std::int64_t scale = 0;
  int counter = 0;  ///< The innermost counter that it is first seen with.
};

class ShapeFinder {
 public:
  ShapeFinder(const std::vector<FlatUse>& uses, AffineReader& reader, Stores& stores,
              const std::string& array, bool needs_unique_cells)
      : uses_(uses),
        reader_(reader),
        needs_unique_cells_(needs_unique_cells),
        failure_("a subscript of " + array + " leaves its row") {
    for (const FlatUse& use : uses)
      terms_.push_back(terms_of(subscript_index(use.subscript, is_unsigned_int(use)), *use.scope, stores));
  }

  FlatShape find() {
    rewrite_diagonals();
    collect_strides();
    if (strides_.size() == 1) return with_constant_strides();
    std::vector<std::vector<Expr>> parts;
    for (const Terms& terms : terms_) parts.push_back(split(terms));
    scale_strides(parts);
    return read_all(parts);
  }

 private:
  FlatShape read_all(const std::vector<std::vector<Expr>>& parts) {
    FlatShape shape{.strides = {}, .uses = std::vector(uses_.size(), Subscripts(strides_.size()))};
    for (const Stride& stride : strides_) shape.strides.push_back(product(stride.factors, stride.scale));
    // Uses that name a row go first: what they require may settle the others.
    for (const bool wants_rows : {true, false})
      for (std::size_t k = 0; k < uses_.size(); ++k)
        if (!parts[k].empty() && names_row(parts[k]) == wants_rows)
          shape.uses[k] = read(parts[k], uses_[k], shape.strides);
    shape.has_overlapping_rows = has_overlapping_rows_;
    return shape;
  }

  static bool is_unsigned_int(const FlatUse& use) {
    return !use.subscript->type->is_signed && use.subscript->type->bytes == int_type()->bytes &&
           is_ring(use.subscript);
  }

  /// Whether all its arithmetic is +, - and * in its own type, so that it is right modulo that type's size.
  static bool is_ring(const Expr& expr) {
    if (index_within(expr) || is_lvalue(expr) || expr->kind == ExprKind::Integer) return true;
    const bool is_operation =
        expr->kind == ExprKind::Binary && (expr->text == "+" || expr->text == "-" || expr->text == "*");
    return (is_operation || expr->kind == ExprKind::Convert) && expr->type->bytes == int_type()->bytes &&
           std::ranges::all_of(expr->operands, is_ring);
  }

  static bool names_row(const std::vector<Expr>& parts) {
    return std::any_of(parts.begin(), parts.end() - 1,
                       [](const Expr& part) { return index_constant(part) != 0; });
  }

  /// The large factors of counters that share a subscript with others, each a multiple of the next.
  [[nodiscard]] std::vector<std::int64_t> constant_strides() const {
    constexpr std::int64_t kShortestRow = 8;
    std::set<std::int64_t> factors;
    for (std::size_t k = 0; k < uses_.size(); ++k) {
      if (terms_[k].size() != 1 || !terms_[k][0].factors.empty() || is_unsigned_int(uses_[k])) return {};
      std::set<std::int64_t> own;
      for (const Variable& counter : uses_[k].scope->counters)
        own.insert(std::abs(index_coefficient(terms_[k][0].coefficient, counter).value_or(0)));
      own.erase(0);
      if (own.size() > 1) factors.merge(own);
    }
    std::vector<std::int64_t> chain;
    for (const std::int64_t factor : factors)
      if (factor >= kShortestRow && (chain.empty() || factor % chain.front() == 0))
        chain.insert(chain.begin(), factor);
    return chain;
  }

  /// `a[i * 1024 + j]` is affine as it stands, but only as two subscripts can it be packed or, where the
  /// bound of j is a parameter, be shown to have independent rows.
  FlatShape with_constant_strides() {
    const std::vector<std::int64_t> scales = constant_strides();
    if (scales.empty()) return as_one_dimension();
    for (const std::int64_t scale : scales) strides_.insert(strides_.end() - 1, {{}, scale});
    std::vector<std::vector<Expr>> parts;
    for (std::size_t k = 0; k < uses_.size(); ++k) {
      std::vector<Expr>& own = parts.emplace_back();
      Expr rest = terms_[k][0].coefficient;
      for (const std::int64_t scale : scales) {
        Expr part = simplify_index(integer(0));
        for (const Variable& counter : uses_[k].scope->counters) {
          const std::int64_t factor = index_coefficient(rest, counter).value_or(0);
          if (factor % scale == 0)
            part = index_add(part, index_multiply(integer(factor / scale), reference(counter)));
        }
        own.push_back(part);
        rest = index_subtract(rest, index_multiply(integer(scale), part));
      }
      own.push_back(rest);
    }
    const FlatShape shape = read_all(parts);
    const auto is_known = [](const Subscripts& use) {
      return std::ranges::all_of(use, [](const auto& subscript) { return subscript.has_value(); });
    };
    return std::ranges::all_of(shape.uses, is_known) ? shape : as_one_dimension();
  }

  FlatShape as_one_dimension() {
    FlatShape shape{.strides = {simplify_index(integer(1))}, .uses = {}};
    for (const FlatUse& use : uses_) shape.uses.push_back({reader_.value(use.subscript, *use.scope)});
    return shape;
  }

  /// Beside `i * n + j`, the whole subscript `i * (n + 1)` is `i * n + i`.
  void rewrite_diagonals() {
    for (Terms& diagonal : terms_) {
      if (diagonal.size() != 1 || diagonal[0].factors.size() != 1) continue;
      for (const Terms& other : terms_) {
        for (const Term& row : other) {
          const bool is_candidate =
              other.size() > 1 && &other != &diagonal && row.factors.size() == 1 && diagonal.size() == 1;
          const auto gap = is_candidate
                               ? index_constant(index_subtract(diagonal[0].factors[0], row.factors[0]))
                               : std::nullopt;
          if (!gap || *gap == 0) continue;
          const Expr coefficient = diagonal[0].coefficient;
          diagonal = {{row.factors, coefficient}, {{}, index_multiply(coefficient, integer(*gap))}};
        }
      }
    }
  }

  void collect_strides() {
    for (std::size_t k = 0; k < uses_.size(); ++k) {
      const Scope& scope = *uses_[k].scope;
      for (const Term& term : terms_[k]) {
        if (term.factors.empty() || !scope.varies(term.coefficient) || position_of(term.factors)) continue;
        if (!std::ranges::all_of(
                term.factors, [&](const Expr& factor) { return reader_.value(factor, scope).has_value(); }))
          continue;
        int counter = scope.rank() - 1;
        while (!mentions(term.coefficient, scope.counters[counter])) --counter;
        strides_.push_back({term.factors, 0, counter});
      }
    }
    std::ranges::stable_sort(strides_, {}, [](const Stride& stride) {
      return std::pair(-std::ssize(stride.factors), stride.counter);
    });
    strides_.push_back({{}, 1});
  }

  [[nodiscard]] std::optional<std::size_t> position_of(const Factors& factors) const {
    for (std::size_t k = 0; k < strides_.size(); ++k)
      if (strides_[k].factors.size() == factors.size() && divided(factors, strides_[k].factors)) return k;
    return std::nullopt;
  }

  /// The multiple of each stride's factors; empty if a term fits none.
  [[nodiscard]] std::vector<Expr> split(const Terms& terms) const {
    std::vector<Expr> parts(strides_.size(), simplify_index(integer(0)));
    for (const Term& term : terms) {
      Term whole{term.factors, simplify_index(integer(1))};
      multiply(whole, term.coefficient);
      const bool is_plain = term.factors.empty();
      const auto fits = [&](const Stride& stride) {
        const auto rest = divided(whole.factors, stride.factors);
        return rest && rest->size() <= 1;
      };
      const auto stride = is_plain ? strides_.end() - 1 : std::ranges::find_if(strides_, fits);
      if (stride == strides_.end()) return {};
      Expr& part = parts[stride - strides_.begin()];
      const Factors rest = divided(whole.factors, stride->factors).value_or(Factors{});
      part = index_add(part, index_multiply(whole.coefficient, product(rest, 1)));
    }
    // In `c - plane`, a stride that is a variable of its own is a step in its own dimension.
    for (std::size_t d = 0; d + 2 < strides_.size(); ++d) {
      const Factors& factors = strides_[d].factors;
      const Variable variable = factors.size() == 1 ? unconverted(factors[0])->variable : nullptr;
      const Expr steps = integer(variable ? index_coefficient(parts.back(), variable).value_or(0) : 0);
      parts[d] = index_add(parts[d], steps);
      parts.back() = index_subtract(parts.back(), index_multiply(steps, factors[0]));
    }
    return parts;
  }

  /// Moves into each stride the constant that all its multiples share, as in `3 * (i * n + j) + c`.
  void scale_strides(std::vector<std::vector<Expr>>& parts) {
    std::int64_t common = 0;
    for (std::size_t d = 0; d + 1 < strides_.size(); ++d) {
      for (const std::vector<Expr>& use : parts)
        if (!use.empty()) common = std::gcd(common, index_divisor(use[d]));
      strides_[d].scale = std::max<std::int64_t>(common, 1);
      for (std::vector<Expr>& use : parts)
        if (!use.empty()) use[d] = index_floor_divide(use[d], strides_[d].scale);
    }
  }

  /// How many steps of stride `d` fit into one of the stride before it.
  std::optional<isl::pw_aff> extent(std::size_t d, const Scope& scope) {
    const Stride& outer = strides_[d - 1];
    const Stride& inner = strides_[d];
    if (const auto rest = divided(outer.factors, inner.factors))
      return reader_.value(product(*rest, outer.scale / inner.scale), scope);
    return quotient(product(outer.factors, outer.scale), product(inner.factors, inner.scale), scope);
  }

  std::optional<isl::pw_aff> quotient(const Expr& dividend, const Expr& divisor, const Scope& scope) {
    const Expr guarded = conditional(index_binary(">", divisor, integer(0)),
                                     index_binary("/", dividend, divisor), simplify_index(integer(0)));
    return reader_.value_as_parameter(guarded, scope);
  }

  /// Keeps subscript `d` within its row, moving whole rows outwards if need be, as for `i * n + j - n`.
  bool confine(Subscripts& subscripts, std::size_t d, const Scope& scope, bool is_row_named,
               bool only_if_proved) {
    const auto size = extent(d, scope);
    const std::optional<isl::pw_aff> subscript = subscripts[d];
    if (!size || !subscript) return false;
    const bool is_divisible = divided(strides_[d - 1].factors, strides_[d].factors).has_value();
    const isl::pw_aff zero = constant_function(scope.rank(), 0);
    // Shorter constant strides are more often those of overlapping windows than of rows.
    const bool is_fixed_row = as_constant(*size).value_or(0) >= 16;
    for (const int rows : {0, 1, -1, 2, -2, 3, -3, 4, -4}) {
      const isl::pw_aff moved = subscript->sub(size->scale(rows));
      const isl::set outside = moved.lt_set(zero).unite(moved.ge_set(*size)).intersect(scope.where);
      if ((rows != 0 && !is_divisible) || (!is_row_named && !reader_.is_unusual(outside))) continue;
      if (only_if_proved ? !outside.is_empty()
                         : !reader_.rule_out(outside, scope.where, failure_, is_fixed_row))
        continue;
      subscripts[d] = moved;
      if (auto& outer = subscripts[d - 1]) outer = outer->add_constant(rows);
      return true;
    }
    return false;
  }

  /// An `unsigned` subscript is only the sum of its terms if that is below 2^32.
  bool stays_unsigned(const std::optional<isl::pw_aff>& row, const Expr& stride, const Scope& scope) {
    const auto rows = quotient(integer(UINT32_MAX), stride, scope);
    if (!row || !rows) return false;
    const isl::set outside = row->lt_set(constant_function(scope.rank(), 0)).unite(row->ge_set(*rows));
    return reader_.rule_out(outside.intersect(scope.where), scope.where, failure_);
  }

  Subscripts read(const std::vector<Expr>& parts, const FlatUse& use, const std::vector<Expr>& strides) {
    const Scope& scope = *use.scope;
    Subscripts subscripts;
    for (const Expr& part : parts) subscripts.push_back(reader_.value(part, scope));
    const bool is_row_named = names_row(parts) || !scope.varies(parts.back());
    const bool may_spill =
        !needs_unique_cells_ && std::ranges::none_of(uses_, is_unsigned_int) &&
        std::ranges::all_of(subscripts, [](const auto& subscript) { return subscript.has_value(); });
    bool fits = true;
    for (std::size_t d = parts.size() - 1; fits && d > 0; --d)
      fits = confine(subscripts, d, scope, is_row_named, may_spill);
    has_overlapping_rows_ = has_overlapping_rows_ || (may_spill && !fits);
    if (may_spill) return subscripts;
    fits = fits && (!is_unsigned_int(use) || stays_unsigned(subscripts[0], strides[0], scope));
    return fits ? subscripts : Subscripts(parts.size());
  }

  const std::vector<FlatUse>& uses_;
  AffineReader& reader_;
  bool needs_unique_cells_;
  bool has_overlapping_rows_ = false;
  std::string failure_;
  std::vector<Terms> terms_;
  std::vector<Stride> strides_;
};

/// The subscripts of a use, from those of its cases.
Subscripts joined(std::span<const Subscripts> parts, const std::vector<Case>& cases) {
  if (cases.size() == 1) return parts.front();
  Subscripts all(parts.front().size());
  for (std::size_t d = 0; d < all.size(); ++d) {
    for (std::size_t k = 0; k < cases.size(); ++k) {
      const std::optional<isl::pw_aff>& part = parts[k][d];
      if (!part) return Subscripts(all.size());
      const isl::pw_aff own = part->intersect_domain(cases[k].scope.where);
      all[d] = (all[d] ? all[d]->union_add(own) : own).coalesce();
    }
  }
  return all;
}

}  // namespace

FlatShape recover_shape(const std::vector<FlatUse>& uses, AffineReader& reader, Stores& stores,
                        const std::string& array, bool needs_unique_cells) {
  std::vector<std::vector<Case>> cases;
  cases.reserve(uses.size());
  std::vector<FlatUse> each;
  for (const FlatUse& use : uses)
    for (const Case& one : cases.emplace_back(cases_of(use.subscript, *use.scope, reader)))
      each.push_back({one.subscript, &one.scope});
  FlatShape shape = ShapeFinder(each, reader, stores, array, needs_unique_cells).find();
  const std::vector<Subscripts> parts = std::exchange(shape.uses, {});
  std::size_t first = 0;
  for (const std::vector<Case>& own : cases)
    shape.uses.push_back(joined(std::span(parts).subspan(std::exchange(first, first + own.size())), own));
  return shape;
}

}  // namespace floe
