#include "transforms/stencil/border_rule.h"

#include <algorithm>
#include <cstdlib>

#include "ast/build.h"
#include "ast/literals.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

bool is_read_of(const Access& access, const Array& array) {
  return access.array == array && access.lvalue && access.is_affine && access.reads && !access.writes;
}

isl::map subscript_of(const isl::map& cells, int dimension) {
  return without_outputs(without_outputs(cells, dimension + 1, range_rank(cells) - dimension - 1), 0,
                         dimension);
}

/// The one affine function that gives the cells there, on all instances.
std::optional<isl::map> continued(const isl::map& cells, const isl::set& interior) {
  const isl::map inside = cells.intersect_domain(interior).coalesce();
  if (inside.is_empty()) return std::nullopt;
  std::optional<isl::map> found;
  inside.as_pw_multi_aff().foreach_piece([&](const isl::set&, const isl::multi_aff& piece) {
    if (!found && inside.is_subset(piece.as_map())) found = piece.as_map();
  });
  return found;
}

/// Whether storing it in an element, and converting that back, gives what it gives itself.
bool fits_in(const Type& element, const Expr& value) {
  const Expr bare = unconverted(value);
  if (same_type(bare->type, element)) return true;
  if (bare->kind == ExprKind::Integer)
    return bare->value >= 0 && bare->value <= INT8_MAX && element->kind != TypeKind::Bool;
  return bare->kind == ExprKind::Constant && number_of(bare) == 0;
}

}  // namespace

BorderRule::BorderRule(const Kernel& kernel, Array array)
    : kernel_(kernel),
      array_(std::move(array)),
      choices_(kernel),
      borders_(kernel, choices_),
      sizes_(kernel.context),
      pairs_(array_->rank(), isl::map::empty(all_pairs(1, 1).space())),
      constant_cells_(isl::set::empty(tuple_space(array_->rank()))) {}

void BorderRule::refuse(const Location& location) const {
  Refusal refusal("the reads of " + array_->name + " do not follow one border rule");
  refusal.notes.push_back({location, "here they take different values for the same cell beyond its edge"});
  refusal.help = "split_boundary() needs no such rule";
  throw Refusal(refusal);
}

/// The read alone, if this is `inside ? a[i] : constant` or the reverse.
Expr BorderRule::without_constant(const Expr& choice, const Statement& statement,
                                  std::set<std::size_t>& filled) {
  if (choice->kind != ExprKind::Conditional) return choice;
  const std::set<Variable> changing = variables_set_in(kernel_.region->body);
  const auto varies = [&](const Expr& part) {
    return part->kind == ExprKind::Access || part->callee ||
           (is_lvalue(part) &&
            (!part->variable || !part->variable->location.file || changing.contains(part->variable)));
  };
  for (const int side : {1, 2}) {
    const Expr read = unconverted(choice->operands[side]);
    const Expr& other = choice->operands[3 - side];
    if (read->kind != ExprKind::Access || !is_read_of(statement.accesses[read->value], array_) ||
        contains(other, varies) || !fits_in(read->type, other))
      continue;
    const auto holds = choices_.where_true(choice->operands[0], statement);
    const isl::set happens = statement.accesses[read->value].cells.domain().intersect(statement.domain);
    if (!holds ||
        !happens.intersect_params(kernel_.context)
             .is_equal(side == 1 ? *holds
                                 : statement.domain.intersect_params(kernel_.context).subtract(*holds)))
      continue;
    if (constant_ && !equal(constant_, unconverted(other))) refuse(statement.location);
    constant_ = unconverted(other);
    filled.insert(read->value);
    return cast_to(choice->type, choice->operands[side]);
  }
  return choice;
}

std::optional<BorderedStatement> BorderRule::add(const Statement& statement) {
  const auto is_chosen = [&](const Access& access) { return is_read_of(access, array_); };
  if (statement.is_header || std::ranges::none_of(statement.accesses, is_chosen)) return std::nullopt;
  isl::set interior = statement.domain.intersect_params(kernel_.context);
  for (const isl::set& bound : borders_.interior_bounds(statement, borders_.grid_counters(statement)))
    interior = interior.intersect(bound);
  if (!borders_.is_usual(interior)) return std::nullopt;
  std::set<std::size_t> filled;
  BorderedStatement result{map_exprs(statement.body,
                                     [&](const Expr& expr) {
                                       return rewrite(expr, [&](const Expr& part) {
                                         return without_constant(part, statement, filled);
                                       });
                                     }),
                           {}};
  bool meets_border = !filled.empty();
  for (std::size_t k = 0; k < statement.accesses.size(); ++k) {
    const Access& access = statement.accesses[k];
    const auto endless = is_chosen(access) ? continued(access.cells, interior) : std::nullopt;
    if (!endless && filled.contains(k)) refuse(access.location);
    if (!endless) continue;
    const isl::map cells = access.cells.intersect_domain(statement.domain);
    meets_border = meets_border || !cells.is_subset(*endless);
    result.reads.push_back(
        {k, endless->intersect_domain(filled.contains(k) ? statement.domain : cells.domain().coalesce())});
  }
  if (!meets_border) return std::nullopt;
  sizes_ = sizes_.intersect(interior.params()).coalesce();
  location_ = statement.location;
  for (const auto& [k, endless] : result.reads) {
    const isl::map cells = statement.accesses[k].cells.intersect_params(sizes_);
    for (int d = 0; d < array_->rank(); ++d)
      pairs_[d] =
          pairs_[d].unite(subscript_of(endless, d).reverse().apply_range(subscript_of(cells, d))).coalesce();
    if (filled.contains(k))
      constant_cells_ = constant_cells_.unite(endless.domain().subtract(cells.domain()).apply(endless));
  }
  return result;
}

void BorderRule::complete() {
  for (int d = 0; d < array_->rank(); ++d) {
    const isl::map pairs = pairs_[d].intersect_params(sizes_).coalesce();
    if (!pairs.is_single_valued()) refuse(location_);
    const isl::pw_aff source = pairs.as_pw_multi_aff().at(0).coalesce();
    sources_.push_back(compose(source, array_->rank(), {coordinate(array_->rank(), d)}));
  }
  if (!constant_cells_.is_disjoint(tuple_map(array_->rank(), sources_).domain())) refuse(location_);
}

}  // namespace floe
