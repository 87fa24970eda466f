#include "transforms/stencil/torus.h"

#include <algorithm>

#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"

namespace floe {
namespace {

/// On shorter grids, borders and the interior meet in many ways, which would make the period piecewise.
constexpr int kLongGrid = 8;

/// `value`, plus `step` on `raised` and minus `step` on `lowered`.
isl::pw_aff stepped(const isl::pw_aff& value, const isl::pw_aff& step, const isl::set& raised,
                    const isl::set& lowered) {
  return value.subtract_domain(raised.unite(lowered))
      .union_add(value.add(step).intersect_domain(raised))
      .union_add(value.sub(step).intersect_domain(lowered.subtract(raised)));
}

/// The tuples with one coordinate replaced.
std::vector<isl::pw_aff> with_coordinate(int rank, int position, const isl::pw_aff& value) {
  std::vector<isl::pw_aff> all = coordinates(rank, 0, rank);
  all[position] = value;
  return all;
}

isl::map with_output(const isl::map& map, int position, const isl::pw_aff& value) {
  const int rank = range_rank(map);
  return side_by_side(side_by_side(without_outputs(map, position, rank - position), value.as_map()),
                      without_outputs(map, 0, position + 1));
}

/// Whether the statement uses the counter other than to find its cells in those arrays.
bool needs_value_of(const Statement& statement, const Variable& counter, const Dimensions& dimensions) {
  return mentions(statement.body, counter) ||
         std::ranges::any_of(statement.accesses, [&](const Access& access) {
           return !dimensions.contains(access.array) && mentions(access.lvalue, counter);
         });
}

/// The statement whose instance y does what the instance with the counter at `wrapped(y)` did, but to the
/// cells of those arrays that are as far from y's own position.
Statement seen_through(const Statement& original, int counter, const isl::pw_aff& wrapped,
                       const isl::pw_aff& position, const Dimensions& dimensions, const Kernel& kernel) {
  const int rank = rank_of(original.domain);
  const std::vector<isl::pw_aff> instance = with_coordinate(rank, counter, wrapped);
  const isl::map wrap = tuple_map(rank, instance);
  const Expr index = value_expr(wrapped, names_of(kernel.parameters), original.counters);
  Statement statement = original;
  statement.domain = wrap.intersect_range(original.domain).domain();
  statement.body = substitute_index(statement.body, statement.counters[counter], index);
  for (Access& access : statement.accesses) {
    if (access.lvalue) access.lvalue = substitute_index(access.lvalue, statement.counters[counter], index);
    if (access.offsets) access.offsets = wrap.apply_range(*access.offsets);
    const auto through_wrap = [&](const isl::map& cells) {
      return wrap.apply_range(cells.coalesce().gist_domain(original.domain)).coalesce();
    };
    const auto dimension = dimensions.find(access.array);
    if (dimension == dimensions.end()) {
      access.cells = through_wrap(access.cells);
      continue;
    }
    const isl::pw_aff distance = subscript_of(original, access, dimension->second).sub(position);
    const auto constant = as_constant(distance);
    const isl::pw_aff image =
        constant ? position.add_constant(*constant) : position.add(compose(distance, rank, instance));
    const isl::map others = with_output(access.cells, dimension->second, constant_function(rank, 0));
    access.cells = with_output(through_wrap(others), dimension->second, image).coalesce();
  }
  return statement;
}

}  // namespace

Torus Torus::around(const isl::set& positions) {
  const isl::map all = as_relation(positions, 0);
  const isl::pw_aff first = least_output(all, 0);
  const isl::pw_aff last = greatest_output(all, 0);
  isl::set usual = last.ge_set(first.add_constant(kLongGrid));
  if (usual.is_empty()) usual = all_tuples(0);
  // Statements on the borders run for negative sizes too.
  isl::set natural = usual;
  for (const std::string& name : parameter_names(usual.space()))
    natural = natural.intersect(parameter_function(0, name).ge_set(constant_function(0, 0)));
  const auto simple = [&](const isl::pw_aff& end) {
    return made_total(end.intersect_domain(natural.is_empty() ? usual : natural), all_tuples(0));
  };
  return {simple(first), simple(last)};
}

isl::pw_aff Torus::period(int rank) const { return extended(last.sub(first).add_constant(1), rank); }

isl::pw_aff Torus::nearest(const isl::pw_aff& distance) const {
  const isl::pw_aff turn = period(rank_of(distance.domain()));
  return stepped(distance, turn, distance.scale(-2).gt_set(turn), distance.scale(2).gt_set(turn));
}

isl::set Torus::within(const isl::pw_aff& position, const isl::pw_aff& below,
                       const isl::pw_aff& above) const {
  const int rank = rank_of(position.domain());
  return position.add(below)
      .ge_set(extended(first, rank))
      .intersect(position.sub(above).le_set(extended(last, rank)));
}

isl::pw_aff subscript_of(const Statement& statement, const Access& access, int dimension) {
  const int rank = access.array->rank();
  return access.cells.intersect_domain(statement.domain)
      .apply_range(tuple_map(rank, {coordinate(rank, dimension)}))
      .as_pw_multi_aff()
      .at(0);
}

void use_nearest_images(Statement& statement, const isl::pw_aff& position, const Torus& torus,
                        const Dimensions& dimensions, int turns) {
  const int rank = rank_of(statement.domain);
  for (Access& access : statement.accesses) {
    const auto dimension = dimensions.find(access.array);
    if (dimension == dimensions.end()) continue;
    const isl::pw_aff distance =
        torus.nearest(subscript_of(statement, access, dimension->second).sub(position));
    const auto constant = as_constant(distance);
    const isl::pw_aff image = constant ? position.add_constant(*constant) : position.add(distance);
    access.cells = with_output(access.cells.intersect_domain(statement.domain), dimension->second,
                               image.add(torus.period(rank).scale(turns)))
                       .coalesce();
  }
}

std::vector<Statement> unroll_counter(const Statement& statement, int counter, const isl::pw_aff& position,
                                      const Torus& torus, const Dimensions& dimensions,
                                      const Kernel& kernel) {
  const int rank = rank_of(statement.domain);
  const isl::pw_aff period = torus.period(rank);
  const isl::pw_aff none = constant_function(rank, 0);
  const isl::pw_aff value = coordinate(rank, counter);
  const isl::set everywhere =
      isl::manage(isl_set_eliminate(statement.domain.copy(), isl_dim_set, counter, 1));
  const isl::set one_period = everywhere.intersect(torus.within(position, none, none));
  // A choice in the innermost loop would cost more than three loops do.
  const bool is_innermost =
      isl_pw_aff_involves_dims(statement.transform.back().get(), isl_dim_in, counter, 1) == isl_bool_true;
  if (one_period.intersect_params(kernel.context).is_subset(statement.domain) &&
      !(is_innermost && needs_value_of(statement, statement.counters[counter], dimensions))) {
    const isl::pw_aff wrapped = stepped(value, period, position.lt_set(extended(torus.first, rank)),
                                        position.gt_set(extended(torus.last, rank)));
    Statement whole =
        seen_through(statement, counter, wrapped.gist_params(kernel.context), position, dimensions, kernel);
    whole.domain = everywhere;
    return {whole};
  }
  std::vector<Statement> pieces;
  for (const int turns : {-1, 0, 1})
    pieces.push_back(
        seen_through(statement, counter, value.sub(period.scale(turns)), position, dimensions, kernel));
  return pieces;
}

}  // namespace floe
