#include "codegen/data_bounds.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/contraction.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"

namespace floe {
namespace {

/// { the values of the first `depth` loops -> the counter }.
isl::map counter_at(const Statement& statement, int counter, int depth) {
  const int rank = rank_of(statement.domain);
  return loop_values(statement, depth).reverse().apply_range(tuple_map(rank, {coordinate(rank, counter)}));
}

/// The least depth, from `least` on, at which the loops around the statement determine a counter.
int depth_that_fixes(const Statement& statement, int counter, int least) {
  const int deepest = static_cast<int>(statement.transform.size());
  const auto has_counter = [&](const isl::pw_aff& value) {
    return isl_pw_aff_involves_dims(value.get(), isl_dim_in, counter, 1) == isl_bool_true;
  };
  // A loop of one trip, such as a peeled one, still holds its own bounds.
  const auto own = std::ranges::find_if(statement.transform, has_counter);
  if (own != statement.transform.end())
    least = std::max(least, static_cast<int>(own - statement.transform.begin()) + 1);
  while (least < deepest && !counter_at(statement, counter, least).is_single_valued()) ++least;
  return least;
}

isl::set holding(const Bound& bound, const isl::pw_aff& counter, const isl::pw_aff& value) {
  if (bound.kind == Bound::Kind::Value) return counter.eq_set(value);
  return bound.kind == Bound::Kind::First ? counter.ge_set(value) : counter.lt_set(value);
}

isl::set without_bound(const isl::set& set, const KnownBound& bound) {
  return set.project_out_param(
      isl::manage(isl_id_alloc(isl_context().get(), bound.parameter.c_str(), nullptr)));
}

const char* suffix_of(const Bound& bound) {
  if (bound.kind == Bound::Kind::Value) return "_value";
  return bound.kind == Bound::Kind::First ? "_first" : "_end";
}

[[noreturn]] void refuse_unbounded(const Placement& place, int depth) {
  const Loop& loop = *place.loops[depth];
  Refusal refusal(
      fmt::format("loop {} would have no end: the data that bound it are not known there", loop.name));
  if (loop.location.file)
    refusal.notes.push_back({loop.location, "its range changes from one row to the next"});
  const bool is_dense = std::ranges::contains(place.statement->bounds, Bound::Kind::Value, &Bound::kind);
  refusal.help = is_dense
                     ? fmt::format(
                           "after make_dense, compact(\"{0}\") or compact_and_pad(\"{0}\") keeps the "
                           "iterations that have entries",
                           loop.name)
                     : "keep it inside the loop over rows; compact_and_pad with `across` lets rows share it";
  throw Refusal(refusal);
}

bool is_placed_alike(const Placement& a, const Placement& b) {
  const auto same_object = [](const auto& x, const auto& y) { return x.get() == y.get(); };
  return same_object(a.statement->domain, b.statement->domain) &&
         std::ranges::equal(a.statement->transform, b.statement->transform, same_object) &&
         std::ranges::equal(a.statement->accesses, b.statement->accesses, {}, &Access::array,
                            &Access::array) &&
         std::ranges::equal(a.loops, b.loops, {}, &Loop::id, &Loop::id);
}

bool has_bounds(const Kernel& kernel) {
  bool found = false;
  for_each_loop(kernel.body, [&](const LoopPath& path) { found = found || path.back()->is_ragged; });
  for_each_statement(kernel.body,
                     [&](const Statement& statement) { found = found || !statement.bounds.empty(); });
  return found;
}

}  // namespace

DataBounds::DataBounds(Kernel& kernel) {
  if (!has_bounds(kernel)) return;
  const Nodes before = kernel.body;
  const std::vector<Placement> loose = placements(before);
  const std::vector<Placement> all = placements(kernel.body);
  std::size_t number = 0;
  for_each_statement(kernel.body,
                     [&](Statement& statement) { apply(statement, all[number++].loops, kernel); });

  number = 0;
  for_each_statement(kernel.body, [&](Statement& statement) {
    const Placement& place = all[number++];
    for (int depth = first_unbounded(place); depth < std::ssize(place.loops); ++depth) {
      isl::set idle = isl::set::empty(tuple_space(depth + 1));
      isl::set busy = idle;
      for (const Placement& other : all) {
        if (shared_depth(place, other) <= depth || first_unbounded(other) <= depth || &other == &place)
          continue;
        idle = idle.unite(floe::loop_values(*loose[other.position].statement, depth + 1).range());
        busy = busy.unite(iterations_of(other, depth + 1));
      }
      const isl::map values = floe::loop_values(statement, depth + 1);
      statement.domain =
          statement.domain.subtract(values.intersect_range(idle.subtract(busy)).domain()).coalesce();
    }
    if (const int depth = first_unbounded(place); depth < std::ssize(place.loops))
      refuse_unbounded(place, depth);
  });
}

void DataBounds::apply(Statement& statement, const LoopPath& loops, const Kernel& kernel) {
  while (loop_values_.size() < loops.size()) loop_values_.push_back(make_variable("value", index_type()));
  const Statement loose = statement;
  const int rank = rank_of(statement.domain);
  const auto position_of = [&](const Variable& counter) {
    return static_cast<int>(std::ranges::find(statement.counters, counter) - statement.counters.begin());
  };
  // A command that has given the statement other counters leaves it to take the range of its neighbours.
  if (std::ranges::any_of(loose.bounds,
                          [&](const Bound& bound) { return position_of(bound.counter) == rank; }))
    return;
  int depth = 0;
  Variable last;
  for (const Bound& bound : loose.bounds) {
    if (last && last != bound.counter) depth = depth_that_fixes(loose, position_of(last), depth);
    last = bound.counter;
    for (int k = 0; k < rank; ++k)
      if (mentions(bound.value, statement.counters[k])) depth = depth_that_fixes(loose, k, depth);
    const std::vector<Variable> outer(loop_values_.begin(), loop_values_.begin() + depth);
    Expr value = bound.value;
    for (int k = 0; k < rank; ++k) {
      if (!mentions(value, statement.counters[k])) continue;
      const isl::map fixed = counter_at(loose, k, depth);
      const isl::pw_aff counter = fixed.as_pw_multi_aff().at(0).gist(fixed.domain());
      value = substitute_index(value, statement.counters[k],
                               value_expr(counter, names_of(kernel.parameters), outer));
    }
    const KnownBound& known =
        known_bound({"", bound.counter->name + suffix_of(bound), depth == 0 ? 0 : loops[depth - 1]->id, depth,
                     value, floe::loop_values(statement, depth).range()});
    statement.domain = statement.domain.intersect(holding(bound, coordinate(rank, position_of(bound.counter)),
                                                          parameter_function(rank, known.parameter)));
  }
}

const KnownBound& DataBounds::known_bound(KnownBound wanted) {
  const auto found = std::ranges::find_if(known_, [&](const KnownBound& known) {
    return known.loop == wanted.loop && equal(known.value, wanted.value);
  });
  if (found == known_.end()) {
    wanted.parameter = fmt::format("#bound{}", known_.size());
    return known_.emplace_back(std::move(wanted));
  }
  for (auto later = found; later != known_.end(); ++later)
    wanted.is_reached = without_bound(wanted.is_reached, *later);
  found->is_reached = found->is_reached.unite(wanted.is_reached).coalesce();
  return *found;
}

isl::set DataBounds::iterations_of(const Placement& place, int count) const {
  return as_known_at(floe::loop_values(*place.statement, count).range(), count - 1);
}

int DataBounds::first_unbounded(const Placement& place) const {
  int depth = 0;
  for (; depth < std::ssize(place.loops); ++depth) {
    isl::set values = iterations_of(place, depth + 1);
    // One trip stands for all of a pinned loop's.
    for (int outer = 0; outer <= depth; ++outer)
      if (place.loops[outer]->is_pinned)
        values = values.intersect(coordinate(depth + 1, outer).eq_set(constant_function(depth + 1, 0)));
    if (!is_bounded(values)) break;
  }
  return depth;
}

std::vector<const KnownBound*> DataBounds::evaluated_in(int loop) const {
  std::vector<const KnownBound*> found;
  for (const KnownBound& known : known_)
    if (known.loop == loop) found.push_back(&known);
  return found;
}

isl::set DataBounds::as_known_at(isl::set set, int depth) const {
  for (const KnownBound& known : known_)
    if (known.depth > depth) set = without_bound(set, known);
  return set;
}

void require_bounded(Kernel kernel, const Kernel& before) {
  if (!has_bounds(kernel)) return;
  const std::vector<Placement> old = placements(before.body);
  isl::set changed = isl::set::empty(all_parameters().space());
  for (const Placement& place : placements(kernel.body))
    if (std::ranges::none_of(old, [&](const Placement& other) { return is_placed_alike(place, other); }))
      changed = changed.unite(place.statement->domain.params());
  changed = changed.coalesce();
  remove_statements(kernel.body, [&](const Statement& statement) {
    return statement.domain.params().is_disjoint(changed);
  });
  std::ignore = contract_temporaries(kernel);
  std::ignore = DataBounds(kernel);
}

}  // namespace floe
