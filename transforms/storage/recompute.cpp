#include "transforms/storage/recompute.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ast/build.h"
#include "ast/print.h"
#include "polyhedral/dependences.h"
#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"
#include "polyhedral/liveness.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

/// A chain of stages settles in one round, and stages that feed each other in a few.
constexpr int kMostRounds = 6;
constexpr int kMostLevels = 4;

bool is_under_test(const Statement& statement) {
  return std::ranges::any_of(statement.guards, &Guard::is_test);
}

bool sees_old_value(const Access& access) { return access.reads || (access.writes && !access.surely_writes); }

bool is_flow(const Dependence& dependence) { return dependence.from.writes && sees_old_value(dependence.to); }

/// Where the pieces of a statement stand in a scope.
struct Member {
  isl::map iteration;  ///< Instance to o.
  int first_node = 0;  ///< Among the scope's own nodes.
  int last_node = 0;
  bool is_guarded = false;
};

std::map<int, Member> members_of(const Kernel& kernel, int scope) {
  const Nodes& nodes = scope == 0 ? kernel.body : path_to(kernel, scope).back()->body;
  const int depth = depth_inside(kernel, scope);
  std::map<int, Member> members;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    const auto add = [&](const Statement& statement) {
      const isl::map iteration = loop_values(statement, depth);
      const bool is_guarded =
          is_under_test(statement) || (!statement.guards.empty() && statement.guards.back().depth > depth);
      Member& member =
          members.try_emplace(statement.id, Member{iteration, node, node, is_guarded}).first->second;
      member.iteration = member.iteration.unite(iteration);
      member.last_node = node;
    };
    nodes[node].loop() ? for_each_statement(nodes[node].loop()->body, add) : add(*nodes[node].statement());
  }
  return members;
}

/// The dependence's pairs that lie in one iteration of the scope.
isl::map pairs_within(const std::map<int, Member>& members, const Dependence& dependence) {
  const auto source = members.find(dependence.source);
  const auto sink = members.find(dependence.sink);
  if (source == members.end() || sink == members.end()) return isl::map::empty(dependence.pairs.space());
  return dependence.pairs.intersect(source->second.iteration.apply_range(sink->second.iteration.reverse()));
}

/// Whether a value may come to the group's accesses from another statement or another iteration.
bool is_fed_from_outside(const Kernel& kernel, int scope, const std::set<int>& group, const Array& array) {
  const std::map<int, Member> members = members_of(kernel, scope);
  return std::ranges::any_of(kernel.dependences, [&](const auto& dependence) {
    return dependence->to.array == array && dependence->from.writes && group.contains(dependence->sink) &&
           (!group.contains(dependence->source) ||
            !dependence->pairs.is_subset(pairs_within(members, *dependence)));
  });
}

isl::val width_of(const isl::map& map, int dimension) {
  const int rank = range_rank(map);
  const isl::map values = map.apply_range(tuple_map(rank, {coordinate(rank, dimension)}));
  return values.reverse().apply_range(values).deltas().dim_max_val(0);
}

[[noreturn]] void refuse_copy(const Access& access, const std::string& reason) {
  Refusal refusal(fmt::format("the tiles cannot each have their own {}", access.array->name));
  refusal.notes.push_back({access.location, access.text + " " + reason});
  throw Refusal(refusal);
}

/// Without row pointers an array is one object, which has no gaps.
bool lies_between_existing_cells(const Kernel& kernel, const Statement& statement, const Access& access) {
  if (access.array->row_rank > 0) return false;
  const isl::set existing = existing_cells(kernel, access.array);
  const isl::map not_after = isl::manage(isl_map_lex_le(existing.space().release()));
  return statement.domain.apply(access.cells)
      .intersect_params(kernel.context)
      .is_subset(existing.apply(not_after).intersect(existing.apply(not_after.reverse())));
}

void for_each_access(const Kernel& kernel, const std::set<int>& group, const Array& array,
                     const std::function<void(const Statement&, const Access&)>& action) {
  for_each_statement(kernel.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      if (access.array == array && group.contains(statement.id)) action(statement, access);
  });
}

/// The array with `tile_rank` more subscripts in front. A temporary whose elements are not all known keeps
/// its shape; otherwise contraction lays out every subscript.
Array private_array(Kernel& kernel, const std::set<int>& group, const Array& original, int tile_rank) {
  bool is_known = true;
  for_each_access(kernel, group, original,
                  [&](const Statement&, const Access& access) { is_known &= is_plain(access); });
  if (is_known)
    return make_temporary(kernel, identifier_from(original->name), original->element->type,
                          tile_rank + original->rank());
  ArrayNode array = *original;
  array.id = array.storage = kernel.new_id();
  array.expanded_rank += tile_rank;
  for (int k = 0; k < tile_rank; ++k)
    array.subscripts.insert(array.subscripts.begin(), make_variable("tile", index_type()));
  return kernel.arrays.emplace_back(std::make_shared<const ArrayNode>(std::move(array)));
}

void use_private(Statement& statement, const Array& original, const Array& copy,
                 const std::vector<isl::pw_aff>& tile) {
  const isl::map to_tile = tuple_map(rank_of(statement.domain), tile);
  for (Access& access : statement.accesses) {
    if (access.array != original) continue;
    access.array = copy;
    access.cells = side_by_side(to_tile, access.cells);
    access.offsets.reset();
    if (copy->root != original->root) access.lvalue = copy->element;
  }
}

/// { o -> s } as { (o, c) -> s }.
isl::map for_every_tile(const isl::map& cells, int depth) {
  return isl::manage(isl_map_add_dims(cells.copy(), isl_dim_in, depth - domain_rank(cells)));
}

/// For each tile, the product of the ranges of the subscripts.
isl::map box_around(const isl::map& cells) {
  const int rank = range_rank(cells);
  isl::map box =
      all_pairs(domain_rank(cells), 0).intersect_domain(loosened(as_relation(cells.domain(), 0)).range());
  for (int dimension = 0; dimension < rank; ++dimension)
    box = side_by_side(box, widened(cells.apply_range(tuple_map(rank, {coordinate(rank, dimension)}))));
  return box;
}

/// The cells of all iterations for each, if that only adds a few time levels. Which of those an iteration
/// starts with would otherwise cut the copies into many cases.
isl::map in_all_iterations(const isl::map& cells) {
  const isl::map all = as_relation(cells.range().coalesce(), 0);
  for (int dimension = 0; dimension < range_rank(cells); ++dimension)
    if (width_of(all, dimension).gt(width_of(cells, dimension).add(kMostLevels))) return cells;
  return for_every_tile(all, domain_rank(cells))
      .intersect_domain(loosened(as_relation(cells.domain(), 0)).range());
}

/// The cells with the gaps between them, as far as those exist and that leaves fewer convex parts.
isl::map filled_in(const Kernel& kernel, const Array& array, const isl::map& cells) {
  const isl::map hull = loosened(cells);
  if (array->kind == ArrayKind::Temporary && array->rank() == array->expanded_rank) return hull;
  const isl::map more = cells.unite(hull.intersect_range(existing_cells(kernel, array))).coalesce();
  return convex_parts(as_tuples(more)).size() < convex_parts(as_tuples(cells)).size() ? more : cells;
}

/// The nests that bring in those of `cells`, { o -> s }, which a tile holds in its `box` at any of their
/// images.
Nodes fill(Kernel& kernel, Buffer buffer, const Exchange& exchange, const isl::map& box,
           const isl::map& cells) {
  std::vector<isl::map> layouts = exchange.images;
  layouts.insert(layouts.begin(), buffer.layout);
  Nodes nests;
  for (const isl::map& layout : layouts) {
    buffer.layout = layout;
    const isl::map held = box.apply_range(layout.reverse()).intersect(for_every_tile(cells, buffer.depth));
    std::ranges::move(transfer_nests(kernel, buffer, held, Transfer::In), std::back_inserter(nests));
  }
  return nests;
}

}  // namespace

isl::map widened(const isl::map& map) {
  if (isl_map_n_basic_map(map.get()) < 2) return map;
  const isl::map hull = loosened(map);
  for (int dimension = 0; dimension < range_rank(map); ++dimension) {
    const isl::val width = width_of(hull, dimension);
    // Room for the arms of a star, but not for the far side of a periodic grid.
    bool is_near = width.le(32);
    map.foreach_basic_map([&](const isl::basic_map& part) {
      is_near = is_near || width.le(width_of(part, dimension).mul(2).add(32));
    });
    if (!is_near) return map.coalesce();
  }
  return hull;
}

std::vector<Flow> flows_within(const Kernel& kernel, int scope, const std::set<Array>& arrays) {
  const std::map<int, Member> members = members_of(kernel, scope);
  std::vector<Flow> flows;
  for (const auto& dependence : kernel.dependences) {
    if (!arrays.contains(dependence->to.array) || !dependence->from.writes ||
        !members.contains(dependence->sink))
      continue;
    if (!is_flow(*dependence) && !members.at(dependence->sink).is_guarded) continue;
    const isl::map pairs = pairs_within(members, *dependence);
    if (!pairs.is_empty()) flows.push_back({dependence.get(), pairs});
  }
  // A nest that surely overwrites a cell hides the nests before it from the same read.
  for (const Flow& later : flows) {
    const Dependence& cover = *later.dependence;
    const Member& writer = members.at(cover.source);
    if (!cover.from.surely_writes || writer.is_guarded || !cover.to.is_affine) continue;
    for (Flow& earlier : flows) {
      const Dependence& hidden = *earlier.dependence;
      if (hidden.sink == cover.sink && hidden.to.array == cover.to.array &&
          hidden.to.cells.get() == cover.to.cells.get() &&
          members.at(hidden.source).last_node < writer.first_node)
        earlier.pairs = earlier.pairs.intersect_range(earlier.pairs.range().subtract(later.pairs.range()));
    }
  }
  std::erase_if(flows, [](const Flow& flow) { return flow.pairs.is_empty(); });
  return flows;
}

TileRuns needed_by(const Kernel& kernel, const TileRuns& consumers, const std::vector<Flow>& flows,
                   bool may_widen) {
  std::vector<Placement> backwards = placements(kernel.body);
  std::ranges::reverse(backwards);
  TileRuns needed;
  if (consumers.empty()) return needed;
  // Widening must not make up tiles.
  isl::set tiles = consumers.begin()->second.range();
  for (const auto& [id, runs] : consumers) tiles = tiles.unite(runs.range());
  tiles = widened(as_relation(tiles.coalesce(), 0)).range();
  // Returns whether the piece has gained instances.
  const auto extend = [&](const Statement& piece) {
    std::optional<isl::map> wanted;
    for (const Flow& flow : flows) {
      for (const TileRuns* sinks : {&consumers, &std::as_const(needed)}) {
        const auto sink = sinks->find(flow.dependence->sink);
        if (flow.dependence->source != piece.id || sink == sinks->end()) continue;
        const isl::map more = flow.pairs.intersect_domain(piece.domain).apply_range(sink->second);
        wanted = wanted ? wanted->unite(more) : more;
      }
    }
    const auto known = needed.find(piece.id);
    if (!wanted || wanted->is_empty() || (known != needed.end() && wanted->is_subset(known->second)))
      return false;
    const isl::map own =
        may_widen ? widened(wanted->reverse()).reverse().intersect_domain(piece.domain).intersect_range(tiles)
                  : *wanted;
    needed.insert_or_assign(piece.id, (known != needed.end() ? known->second.unite(own) : own).coalesce());
    return true;
  };
  for (int round = 0;; ++round) {
    const Statement* growing = nullptr;
    for (const Placement& place : backwards)
      if (extend(*place.statement)) growing = place.statement;
    if (!growing) return needed;
    if (round < kMostRounds) continue;
    Refusal refusal(fmt::format("{} cannot be recomputed for each tile", label_of(*growing)));
    refusal.notes.push_back({growing->location, "it is a recurrence: each result needs all those before it"});
    throw Refusal(refusal);
  }
}

std::vector<isl::pw_aff> replicate(Statement& statement, const isl::map& tiles,
                                   const std::vector<std::string>& names) {
  const int rank = rank_of(statement.domain);
  const int count = range_rank(tiles);
  statement.domain = as_tuples(tiles.intersect_domain(statement.domain)).coalesce();
  for (const std::string& name : names) statement.counters.push_back(make_variable(name, index_type()));
  for (isl::pw_aff& value : statement.transform) value = extended(value, count);
  for (Access& access : statement.accesses) {
    access.cells = for_every_tile(access.cells, rank + count);
    if (access.offsets) access.offsets = for_every_tile(*access.offsets, rank + count);
  }
  return coordinates(rank + count, rank, count);
}

void cut_into_convex_pieces(Nodes& nodes, const std::function<bool(const Statement&)>& is_chosen) {
  Nodes result;
  for (Node& node : nodes) {
    if (node.loop()) cut_into_convex_pieces(node.loop()->body, is_chosen);
    if (node.statement() && is_chosen(*node.statement())) {
      for (const isl::set& part : convex_parts(node.statement()->domain))
        result.emplace_back(node).statement()->domain = part;
    } else if (node.statement() || !node.loop()->body.empty()) {
      result.push_back(std::move(node));
    }
  }
  nodes = std::move(result);
}

bool outlives_iteration(const Kernel& kernel, int scope, const Array& array) {
  if (array->is_live_after) return true;
  if (scope == 0) return false;
  const std::vector<Placement> inside = placements_in(kernel, scope);
  const std::map<int, Member> members = members_of(kernel, scope);
  bool may_stay = false;
  for (const auto& dependence : kernel.dependences) {
    if (dependence->from.array != array || !is_flow(*dependence) || !members.contains(dependence->source))
      continue;
    const auto sink = members.find(dependence->sink);
    if (sink == members.end() || !dependence->pairs.range().is_subset(sink->second.iteration.domain()))
      return true;
    may_stay = may_stay || !dependence->pairs.is_subset(pairs_within(members, *dependence));
  }
  const int depth = depth_inside(kernel, scope);
  return may_stay &&
         !exposed_cells(inside, array, depth, &Access::reads)
              .range()
              .is_disjoint(
                  footprint(path_to(kernel, scope).back()->body, depth, array, &Access::writes).range());
}

Exchange plan_exchange(const Kernel& kernel, int scope, const std::set<int>& group, const Array& array,
                       bool is_written_back) {
  const int depth = depth_inside(kernel, scope);
  std::vector<Placement> places = placements_in(kernel, scope);
  Exchange exchange{array, footprint({}, depth, array), footprint({}, depth, array)};
  for (const Placement& place : places)
    exchange.written =
        exchange.written.unite(loop_values(*place.statement, depth)
                                   .reverse()
                                   .apply_range(cells_of(*place.statement, array, &Access::writes)));
  exchange.written = exchange.written.coalesce();
  std::erase_if(places, [&](const Placement& place) { return !group.contains(place.statement->id); });
  const bool is_temporary = array->kind == ArrayKind::Temporary;
  if (!is_temporary || is_fed_from_outside(kernel, scope, group, array)) {
    const bool is_tested =
        std::ranges::any_of(places, [](const Placement& place) { return is_under_test(*place.statement); });
    exchange.exposed = exposed_cells(places, array, depth, [&](const Access& access) {
                         return access.reads || (is_written_back && (is_tested || !access.surely_writes));
                       }).intersect_params(kernel.context);
  }
  const bool is_copied = is_written_back || !exchange.exposed.is_empty();
  for_each_access(kernel, group, array, [&](const Statement& statement, const Access& access) {
    if (!array->has_storage()) refuse_copy(access, "has effects that cannot be repeated");
    if (has_alias(kernel, array)) refuse_copy(access, "may share memory with another array");
    if (!is_plain(access) && (is_copied || !is_temporary))
      refuse_copy(access, "may touch elements that are not known in advance");
    if (is_copied && !touches_existing_cells(kernel, statement, access) &&
        !lies_between_existing_cells(kernel, statement, access))
      refuse_copy(access, "is only reached for some data, so its elements need not exist");
  });
  return exchange;
}

Nodes take_snapshot(Kernel& kernel, int scope, const Array& array, const isl::map& cells,
                    const std::function<bool(const Statement&)>& is_reader) {
  const Buffer buffer =
      make_buffer(kernel, scope, array, unused_name(kernel, identifier_from(array->name) + "_before"),
                  compact_layout(cells));
  for_each_statement(body_of(kernel, scope), [&](Statement& statement) {
    if (!is_reader(statement)) return;
    Nodes alone = {std::move(statement)};
    redirect(alone, buffer, {});
    statement = std::move(*alone.front().statement());
  });
  return transfer_nests(kernel, buffer, cells, Transfer::In);
}

Nodes make_private(Kernel& kernel, int scope, int tile_loop, const std::set<int>& group,
                   const Exchange& exchange) {
  const Array& array = exchange.array;
  Buffer buffer = outline_buffer(kernel, tile_loop, array,
                                 tuple_map(array->rank(), coordinates(array->rank(), 0, array->rank())));
  buffer.array = private_array(kernel, group, array, static_cast<int>(buffer.distinguishing.size()));
  const bool is_filled = !exchange.exposed.is_empty();
  isl::map touched = footprint({}, buffer.depth, array);
  for_each_statement(body_of(kernel, tile_loop), [&](Statement& statement) {
    if (!group.contains(statement.id)) return;
    if (is_filled)
      touched =
          touched.unite(loop_values(statement, buffer.depth).reverse().apply_range(box_of(statement, array)));
    std::vector<isl::pw_aff> tile;
    for (const int depth : buffer.distinguishing) tile.push_back(statement.transform[depth]);
    use_private(statement, array, buffer.array, tile);
  });
  if (exchange.owned)
    for (Node& nest : transfer_nests(kernel, buffer, *exchange.owned, Transfer::Out))
      body_of(kernel, tile_loop).push_back(std::move(nest));
  if (!is_filled) return {};

  const isl::map box = box_around(simplified(touched));
  isl::map cells = in_all_iterations(exchange.exposed);
  const bool needs_snapshot = !cells.is_disjoint(exchange.written);
  if (needs_snapshot) cells = filled_in(kernel, array, cells);
  // What the snapshot leaves unset within its hull, no tile reads.
  const Nodes first = fill(kernel, buffer, exchange, box, needs_snapshot ? loosened(cells) : cells);
  std::set<int> readers;
  for_each_statement(first, [&](const Statement& statement) { readers.insert(statement.id); });
  Nodes& body = body_of(kernel, tile_loop);
  body.insert(body.begin(), first.begin(), first.end());
  if (!needs_snapshot) return {};
  return take_snapshot(kernel, scope, array, cells,
                       [&](const Statement& statement) { return readers.contains(statement.id); });
}

bool touches(const Statement& statement, const std::set<Array>& arrays, bool Access::* how) {
  return std::ranges::any_of(
      statement.accesses, [&](const Access& access) { return access.*how && arrays.contains(access.array); });
}

std::set<Array> arrays_of(const Kernel& kernel, const std::set<int>& statements, bool only_written) {
  std::set<Array> arrays;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      if (statements.contains(statement.id) && (access.writes || !only_written)) arrays.insert(access.array);
  });
  return arrays;
}

void derive_with_new_arrays(Kernel& kernel, const std::set<Array>& arrays, std::size_t known) {
  std::vector<Array> all(kernel.arrays.begin() + static_cast<long>(known), kernel.arrays.end());
  all.insert(all.end(), arrays.begin(), arrays.end());
  derive_dependences(kernel, all);
}

Kernel recompute(Kernel kernel, const std::set<int>& producers,
                 const std::map<int, std::vector<isl::pw_aff>>& consumer_tiles,
                 const std::vector<std::string>& names) {
  const std::vector<Array> known = kernel.arrays;
  const std::set<Array> touched = arrays_of(kernel, producers, false);
  const std::set<Array> written = arrays_of(kernel, producers, true);
  std::set<int> group = producers;
  TileRuns consumers;
  for_each_statement(std::as_const(kernel.body), [&](const Statement& statement) {
    if (const auto tile = consumer_tiles.find(statement.id); tile != consumer_tiles.end()) {
      consumers.emplace(statement.id, tuple_map(rank_of(statement.domain), tile->second));
      group.insert(statement.id);
    }
    for (const Access& access : statement.accesses) {
      if (!written.contains(access.array)) continue;
      if (access.array->kind != ArrayKind::Temporary) refuse_copy(access, "is not one of Floe's temporaries");
      if (!(access.writes ? producers : group).contains(statement.id))
        refuse_copy(access, "lies outside the tiles");
    }
  });
  const TileRuns needed = needed_by(kernel, consumers, flows_within(kernel, 0, written), true);
  remove_statements(kernel.body, [&](const Statement& statement) {
    return producers.contains(statement.id) && !needed.contains(statement.id);
  });
  std::map<int, std::vector<isl::pw_aff>> tiles = consumer_tiles;
  for_each_statement(kernel.body, [&](Statement& statement) {
    if (producers.contains(statement.id))
      tiles[statement.id] = replicate(statement, needed.at(statement.id), names);
  });
  remove_statements(kernel.body, [&](const Statement& statement) {
    return producers.contains(statement.id) && statement.domain.is_empty();
  });
  for (const Array& array : known) {
    if (!written.contains(array)) continue;
    const Array copy = private_array(kernel, group, array, static_cast<int>(names.size()));
    for_each_statement(kernel.body, [&](Statement& statement) {
      if (group.contains(statement.id)) use_private(statement, array, copy, tiles.at(statement.id));
    });
  }
  derive_with_new_arrays(kernel, touched, known.size());
  return kernel;
}

}  // namespace floe
