#include "inspector/row_order.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "inspector/loads.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

/// Without the conditions that the statement's domain puts on one counter.
isl::set freed(const isl::set& domain, int counter) {
  return isl::manage(isl_set_eliminate(domain.copy(), isl_dim_set, counter, 1));
}

void move_statement(const Kernel& kernel, const Rows& rows, const Places& places, Recounter& recounter,
                    Statement& statement) {
  const int row = positions_of(statement, {rows.counter})[0];
  const int added = places.level ? 1 : 0;
  const int rank = rank_of(statement.domain) + added;
  std::vector<isl::pw_aff> kept = coordinates(rank, 0, rank);
  kept.erase(kept.begin() + row, kept.begin() + row + added);
  const isl::map holds = tuple_map(rank, coordinates(rank, row, added + 1)).apply_range(places.rows);
  const isl::map around =
      side_by_side(side_by_side(tuple_map(rank, {kept.begin(), kept.begin() + row}), holds),
                   tuple_map(rank, {kept.begin() + row + 1, kept.end()}));
  const isl::map entry = selection_of(statement, positions_of(statement, rows.entries.counters));
  const isl::set reached = freed(statement.domain, row).intersect(rows.entries.points.apply(entry.reverse()));
  NewSpace space{statement.counters, around.intersect_range(statement.domain), reached, {row}};
  if (places.level) space.identity.push_back(row + 1);
  space.counters[row] = places.place;
  if (places.level) space.counters.insert(space.counters.begin() + row, places.level);
  for (isl::pw_aff& value : statement.transform) value = compose(value, rank, kept);
  if (places.level) {
    statement.transform[rows.depth] = coordinate(rank, row + 1);
    statement.transform.insert(statement.transform.begin() + rows.depth, coordinate(rank, row));
  }
  recounter.move(statement, space);

  const Expr held =
      read_inspected(kernel, statement, places.order, {kept[row].sub(extended(places.origin, rank))});
  const Expr spelt = spelt_out(statement, held);
  replace_counter(statement, rows.counter, held);
  prune_accesses(statement);
  for (Bound& bound : statement.bounds) {
    if (bound.counter == rows.counter) bound.counter = places.place;
    bound.value = substitute_index(bound.value, rows.counter, spelt);
  }
  const auto is_inner = [&](const Bound& bound) { return positions_of(statement, {bound.counter})[0] > row; };
  statement.bounds.insert_range(std::ranges::find_if(statement.bounds, is_inner), places.bounds);
}

}  // namespace

Rows rows_of(const Kernel& kernel, int loop) {
  const int depth = depth_of(kernel, loop);
  std::optional<Rows> rows;
  for (const Placement& place : placements_in(kernel, loop)) {
    const Statement& statement = *place.statement;
    const int row = counter_of_loop(place, depth);
    Positions counters = entry_counters(statement);
    std::erase_if(counters, [&](int k) { return k >= row; });
    counters.push_back(row);
    if (!rows) rows = Rows{loop, depth, statement.counters[row], Entries::of(kernel, place, counters)};
    const Entries own = Entries::of(kernel, place, counters);
    if (own.counters != rows->entries.counters)
      throw Refusal("the rows of loop " + place.loops[depth]->name +
                        " differ from one statement, or one matrix, to the next",
                    statement.location);
    rows->entries.points = rows->entries.points.unite(own.points).coalesce();
  }
  return std::move(rows).value();
}

void move_to_places(Kernel& kernel, const Rows& rows, const Places& places, Recounter& recounter) {
  for_each_statement(find_loop(kernel, rows.loop).body, [&](Statement& statement) {
    move_statement(kernel, rows, places, recounter, statement);
  });
}

}  // namespace floe
