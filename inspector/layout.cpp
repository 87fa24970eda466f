#include "inspector/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

[[noreturn]] void refuse_layout(const std::string& message, const Location& location, const std::string& note,
                                const std::string& help) {
  Refusal refusal(message);
  if (location.file) refusal.notes.push_back({location, note});
  refusal.help = help;
  throw Refusal(refusal);
}

bool has_entries(const Placement& place, int depth, const Positions& counters) {
  const Positions own = counters_in(place.statement->transform[depth]);
  const auto inside = std::ranges::count_if(own, [&](int k) { return std::ranges::contains(counters, k); });
  if (inside > 0 && inside < std::ssize(own))
    throw Refusal(
        fmt::format("loop {} mixes the matrix's entries with another counter", place.loops[depth]->name));
  return inside > 0;
}

/// The loops of the first statement, and its entries.
Layout outline(const Kernel& kernel, const Placement& place, int key_depth, int innermost) {
  const Statement& statement = *place.statement;
  const int named = innermost == 0 ? 0 : depth_of(kernel, innermost) + 1 - key_depth;
  const auto first = statement.transform.begin() + key_depth;
  const Positions counters = entry_counters(statement, nullptr, {first, first + named});
  Layout layout{.entries = Entries::of(kernel, place, counters),
                .path = place.loops,
                .parts = {},
                .key_depth = key_depth};
  for (int depth = 0; depth < std::ssize(place.loops); ++depth) {
    const bool is_free = !has_entries(place, depth, counters);
    const Part part = depth < key_depth ? Part::Group : depth == key_depth ? Part::Key : Part::Gone;
    layout.parts.push_back(is_free ? Part::Free : part);
    layout.values.push_back(is_free ? constant_function(static_cast<int>(counters.size()), 0)
                                    : layout.entries.function(statement, statement.transform[depth]));
  }
  if (layout.parts[key_depth] == Part::Free)
    refuse_layout(fmt::format("data have no say in the iterations of loop {}", place.loops[key_depth]->name),
                  {}, "", "name a loop that make_dense has made, or one with bounds such as ptr[i]");
  while (layout.parts.back() == Part::Free) {
    layout.parts.pop_back();
    layout.values.pop_back();
    layout.path.pop_back();
  }
  return layout;
}

/// The slots serve all statements in the loop, which must therefore see the same entries.
void add_entries_of(const Kernel& kernel, const Placement& place, Layout& layout) {
  const Statement& statement = *place.statement;
  const auto same_bound = [](const Bound& a, const Bound& b) {
    return a.kind == b.kind && equal(a.value, b.value);
  };
  bool is_alike = std::ranges::equal(statement.bounds, layout.entries.bounds, same_bound) &&
                  std::ranges::starts_with(place.loops, layout.path);
  const Positions counters = is_alike ? positions_of(statement, layout.entries.counters) : Positions{};
  for (int depth = 0; is_alike && depth < std::ssize(place.loops); ++depth) {
    const bool is_free = depth > layout.innermost() || layout.parts[depth] == Part::Free;
    is_alike = has_entries(place, depth, counters) != is_free &&
               (is_free || layout.entries.function(statement, statement.transform[depth])
                               .ne_set(layout.values[depth])
                               .is_empty());
  }
  if (!is_alike)
    refuse_layout(fmt::format("the statements in loop {} do not all run once for each entry",
                              layout.path[layout.key_depth]->name),
                  statement.location, label_of(statement) + " has other loops or bounds than the first",
                  "distribute the loop, and compact one of its pieces");
  layout.entries.points = layout.entries.points.unite(Entries::of(kernel, place, counters).points).coalesce();
}

std::vector<isl::pw_aff> group_and_key(const Layout& layout, const std::vector<isl::pw_aff>& loop_values) {
  std::vector<isl::pw_aff> chosen;
  for (const int depth : layout.depths(Part::Group)) chosen.push_back(loop_values[depth]);
  chosen.push_back(loop_values[layout.key_depth]);
  return chosen;
}

std::optional<Lane> lane_at(const Kernel& kernel, const Layout& layout, int depth) {
  const int rank = rank_of(layout.entries.points);
  std::vector<isl::pw_aff> known = group_and_key(layout, layout.values);
  const int key = static_cast<int>(known.size()) - 1;
  if (depth < layout.key_depth) known.pop_back();
  const isl::map values = tuple_map(rank, known)
                              .intersect_domain(layout.entries.points)
                              .reverse()
                              .apply_range(layout.values[depth].as_map());
  const auto span = span_of_values(kernel, values.coalesce());
  if (!span) return std::nullopt;
  const isl::pw_aff origin = extended(span->origin, depth < layout.key_depth ? 1 : 0);
  return Lane{depth, origin, span->extent, std::ranges::contains(counters_in(origin), key)};
}

void find_lanes(const Kernel& kernel, Layout& layout, const Selection& across) {
  std::vector<int> outer;
  for (const int depth : layout.depths(Part::Group)) {
    const bool is_named = includes(across, layout.path[depth]->id);
    if (!is_named && !outer.empty())
      throw Refusal(fmt::format("loop {} lies between the compacted loop and one that shares its items",
                                layout.path[depth]->name));
    if (is_named) outer.push_back(depth);
  }
  if (outer.empty() != across.empty())
    throw Refusal(
        fmt::format("across must name loops over rows around loop {}", layout.path[layout.key_depth]->name));
  for (const int depth : outer) layout.parts[depth] = Part::Lane;
  for (const int depth : layout.depths(Part::Gone)) {
    const auto lane = lane_at(kernel, layout, depth);
    if (!lane) break;
    layout.lanes.push_back(*lane);
    layout.parts[depth] = Part::Lane;
  }
  for (const int depth : outer) {
    const auto lane = lane_at(kernel, layout, depth);
    if (!lane)
      refuse_layout(fmt::format("loop {} has no fixed length to pad to", layout.path[depth]->name), {}, "",
                    "tile it first");
    layout.lanes.push_back(*lane);
  }
}

/// How many iterations of the compacted loop come before an entry's, if that loop is the entries' own.
Expr position_in_row(const Kernel& kernel, const Layout& layout) {
  const Entries& entries = layout.entries;
  const int last = rank_of(entries.points) - 1;
  const auto is_equated = [&](const Bound& bound) { return bound.kind == Bound::Kind::Value; };
  if (layout.key_depth != layout.innermost() || counters_in(layout.values.back()) != Positions{last} ||
      std::ranges::any_of(entries.bounds, is_equated) ||
      !layout.values.back().ne_set(coordinate(last + 1, last)).is_empty())
    return nullptr;
  const bool is_descending = layout.path.back()->is_descending;
  const Expr counter = reference(entries.counters[last]);
  for (const Bound& bound : entries.bounds)
    if (bound.counter == entries.counters[last] && (bound.kind == Bound::Kind::End) == is_descending)
      return is_descending ? index_subtract(bound.value, index_add(counter, 1))
                           : index_subtract(counter, bound.value);
  const isl::map row = as_relation(entries.points, last);
  const Expr start =
      entries.value(kernel, extended(is_descending ? greatest_output(row, 0) : least_output(row, 0), 1));
  return is_descending ? index_subtract(start, counter) : index_subtract(counter, start);
}

/// Whether each row has all iterations from its loop's start to its own last.
bool has_unbroken_rows(const Entries& entries, bool is_descending) {
  const int last = rank_of(entries.points) - 1;
  const isl::map row = as_relation(entries.points, last);
  const auto is_start = [&](const Bound& bound) {
    return bound.counter == entries.counters[last] && (bound.kind == Bound::Kind::End) == is_descending;
  };
  const isl::map earlier = row.apply_range(
      isl::manage((is_descending ? isl_map_lex_le : isl_map_lex_ge)(tuple_space(1).release())));
  if (std::ranges::any_of(entries.bounds, is_start)) return earlier.is_subset(row);
  return entries.points.n_basic_set() == 1 && last_stride(entries.points) == 1;
}

/// { entry -> entry that the inspector meets later }.
isl::map later_entries(const Entries& entries) {
  const int rank = rank_of(entries.points);
  std::vector<isl::pw_aff> time = coordinates(rank, 0, rank);
  for (int k = 0; k < rank; ++k)
    if (entries.is_descending[k]) time[k] = time[k].neg();
  const isl::map clock = tuple_map(rank, time);
  return clock.apply_range(isl::manage(isl_map_lex_lt(tuple_space(rank).release())))
      .apply_range(clock.reverse());
}

}  // namespace

std::vector<int> Layout::depths(Part part) const {
  std::vector<int> found;
  for (int depth = 0; depth < std::ssize(parts); ++depth)
    if (parts[depth] == part) found.push_back(depth);
  return found;
}

Expr Layout::lane_count() const {
  Expr count = integer(1);
  for (const Lane& lane : lanes) count = index_multiply(count, lane.extent);
  return count;
}

isl::pw_aff Layout::offset(const Lane& lane, const std::vector<isl::pw_aff>& loop_values) const {
  const isl::pw_aff& value = loop_values[lane.depth];
  return value.sub(compose(lane.origin, rank_of(value.domain()), group_and_key(*this, loop_values)));
}

Layout plan_layout(const Kernel& kernel, int piece, Form form, const Selection& across, int innermost) {
  const std::vector<Placement> inside = placements_in(kernel, piece);
  Layout layout = outline(kernel, inside.front(), depth_of(kernel, piece), innermost);
  layout.form = form;
  for (const Placement& place : inside) add_entries_of(kernel, place, layout);
  for (int depth = layout.key_depth; depth <= layout.innermost(); ++depth)
    require_counted(kernel, {layout.path[depth]->id});
  if (form == Form::Lists && layout.key_depth == layout.innermost())
    refuse_layout(fmt::format("loop {} has no loop over entries inside it, so there is nothing to compact",
                              layout.path.back()->name),
                  {}, "",
                  "make_dense adds a loop over the columns, and coalesce lists the entries as they are");
  if (form != Form::Blocks) return layout;
  find_lanes(kernel, layout, across);
  layout.position = position_in_row(kernel, layout);
  layout.is_stacked = layout.position && has_unbroken_rows(layout.entries, layout.path.back()->is_descending);
  return layout;
}

void require_order_kept(const Kernel& kernel, const Layout& layout, bool separates_full_items) {
  const std::vector<int> gone = layout.depths(Part::Gone);
  if (layout.form == Form::Blocks && (layout.is_stacked || (gone.empty() && !separates_full_items))) return;
  // Lists keep the order of the source. A block may be repeated for entries that need the same slot.
  const int settled = layout.key_depth + (layout.form == Form::Sequence || separates_full_items ? 0 : 1);
  const auto moved = layout.parts.begin() + settled;
  const bool keeps_source_order =
      layout.form != Form::Blocks && !std::ranges::contains(moved, layout.parts.end(), Part::Free);
  const int rank = rank_of(layout.entries.points);
  isl::map kept = all_tuples(rank).identity();
  if (keeps_source_order) kept = kept.unite(later_entries(layout.entries));
  const Loop* loop = layout.path[layout.key_depth];
  const std::vector<Placement> inside = placements_in(kernel, loop->id);
  for (const auto& dependence : kernel.dependences) {
    if (is_reorderable(kernel, *dependence)) continue;
    for_each_dependent_pair(
        inside, *dependence, [&](const Placement& a, const Placement& b, const isl::set& pairs) {
          const auto entry_of = [&](const Statement& own) {
            return selection_of(own, positions_of(own, layout.entries.counters));
          };
          const isl::map near =
              in_same_iteration(a, b, as_relation(pairs, rank_of(a.statement->domain)), settled);
          if (near.apply_domain(entry_of(*a.statement)).apply_range(entry_of(*b.statement)).is_subset(kept))
            return;
          refuse_layout(
              fmt::format("compacting loop {} would change the order of entries that use {}", loop->name,
                          dependence->from.array->name),
              dependence->from.location,
              fmt::format("{} of one entry must come before {} of another", dependence->from.text,
                          dependence->to.text),
              dependence->from.fold ? fmt::format("reassociate(\"{}\") permits that", loop->name) : "");
        });
  }
}

}  // namespace floe
