#include "polyhedral/liveness.h"

#include <algorithm>

#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

std::vector<const Statement*> users_in(const Node& node, const Array& array) {
  std::vector<const Statement*> users;
  const auto add = [&](const Statement& statement) {
    if (std::ranges::contains(statement.accesses, array, &Access::array)) users.push_back(&statement);
  };
  node.loop() ? for_each_statement(node.loop()->body, add) : add(*node.statement());
  return users;
}

/// An innermost loop is left out, since registers serve it better than a modulus.
bool keeps_time(const Loop& loop) {
  return !loop.depends_on_data() && !loop.role && !loop.marks.parallel && loop.marks.lanes == 1 &&
         has_inner_loops(loop) && !has_dealt_loop(loop);
}

/// The loops that order the node's accesses, outermost first.
LoopPath clock_of(const Node& node, const Array& array) {
  LoopPath clock;
  for (const Loop* loop = node.loop(); loop && keeps_time(*loop);) {
    clock.push_back(loop);
    const auto uses = [&](const Node& inner) { return !users_in(inner, array).empty(); };
    if (is_jammed(*loop) || std::ranges::count_if(loop->body, uses) != 1) break;
    loop = std::ranges::find_if(loop->body, uses)->loop();
  }
  return clock;
}

/// { (o, v) -> (o, w) : the clock does not put w strictly before v }.
isl::map not_later(const LoopPath& clock, int depth) {
  const int rank = depth + static_cast<int>(clock.size());
  const auto lead = [&](int k) { return coordinate(2 * rank, rank + k).sub(coordinate(2 * rank, k)); };
  const isl::pw_aff zero = constant_function(2 * rank, 0);
  isl::set tied = all_tuples(2 * rank);
  for (int k = 0; k < depth; ++k) tied = tied.intersect(lead(k).eq_set(zero));
  isl::set ordered = isl::set::empty(tied.space());
  for (int k = depth; k < rank; ++k) {
    const Loop& loop = *clock[k - depth];
    const isl::pw_aff ahead = loop.is_descending ? lead(k).neg() : lead(k);
    const std::int64_t strip = is_jammed(loop) ? (loop.marks.unroll - 1) * loop.marks.stride : 0;
    if (k + 1 == rank)
      return as_relation(ordered.unite(tied.intersect(ahead.add_constant(strip).ge_set(zero))), rank);
    ordered = ordered.unite(tied.intersect(ahead.gt_set(zero)));
    tied = tied.intersect(ahead.eq_set(zero));
  }
  return as_relation(tied, rank);
}

/// { the values of `rank` loops -> (o, row) }.
isl::map rows_in(const Kernel& kernel, const Node& node, int depth, int rank, const Array& array,
                 int dimension) {
  const isl::map row = tuple_map(array->rank(), {coordinate(array->rank(), dimension)});
  isl::map rows = isl::map::empty(all_pairs(rank, 1).space());
  for (const Statement* user : users_in(node, array))
    rows = rows.unite(
        loop_values(*user, rank).reverse().apply_range(box_of(*user, array).apply_range(row).coalesce()));
  // A buffer's number, such as kk / 16, would be blurred by the removal of quotients.
  if (array->device.is_filled_ahead) rows = rows.detect_equalities();
  return side_by_side(
      tuple_map(rank, coordinates(rank, 0, depth)),
      outline_of(
          isl::manage(isl_map_remove_divs(rows.intersect_params(kernel.context).release())).coalesce()));
}

}  // namespace

isl::map simplified(const isl::map& map) {
  return isl::manage(isl_map_remove_unknown_divs(map.copy())).coalesce();
}

isl::map outline_of(const isl::map& map) {
  constexpr int kMostExactParts = 3;
  if (isl_map_n_basic_map(map.get()) <= kMostExactParts) return map;
  return isl::manage(isl_map_simple_hull(map.copy()));
}

bool moves_along(const Statement& statement, const isl::map& subscript, int depth) {
  std::vector<isl::pw_aff> others = statement.transform;
  others.erase(others.begin() + depth);
  const isl::map instances = tuple_map(rank_of(statement.domain), others).intersect_domain(statement.domain);
  return !instances.reverse().apply_range(subscript).is_single_valued();
}

bool has_dealt_loop(const Loop& loop) {
  return loop.marks.is_dealt || std::ranges::any_of(loop.body, [](const Node& node) {
           return node.loop() && has_dealt_loop(*node.loop());
         });
}

std::optional<std::int64_t> rolling_modulus(const Kernel& kernel, const std::vector<const Node*>& nodes,
                                            int depth, const Array& array, int dimension,
                                            std::int64_t limit) {
  // Two rows are in use together if each has an access that is not later than one of the other's.
  const auto modulus_for = [&](const isl::map& precedes) -> std::optional<std::int64_t> {
    const isl::val widest = precedes.intersect(precedes.reverse()).deltas().dim_max_val(depth).max(0);
    return widest.lt(limit) ? std::optional(widest.num_si() + 1) : std::nullopt;
  };
  isl::map precedes = isl::map::empty(all_pairs(depth + 1, depth + 1).space());
  isl::set later = isl::set::empty(tuple_space(depth + 1));
  const isl::map iteration = tuple_map(depth + 1, coordinates(depth + 1, 0, depth));
  const isl::map same_iteration = iteration.apply_range(iteration.reverse());
  std::optional<std::int64_t> modulus = 1;
  // The last few nodes often rule a modulus out by themselves.
  for (auto node = nodes.rbegin(); node != nodes.rend() && modulus; ++node) {
    const LoopPath clock = clock_of(**node, array);
    const isl::map rows =
        rows_in(kernel, **node, depth, depth + static_cast<int>(clock.size()), array, dimension);
    if (rows.is_empty()) continue;
    const isl::map within = rows.reverse().apply_range(not_later(clock, depth)).apply_range(rows);
    precedes = precedes.unite(same_iteration.intersect_domain(rows.range()).intersect_range(later))
                   .unite(within)
                   .coalesce();
    later = later.unite(rows.range()).coalesce();
    if (!precedes.is_empty()) modulus = modulus_for(precedes);
  }
  return modulus;
}

}  // namespace floe
