#include "transforms/storage/private_copies.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"
#include "polyhedral/liveness.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"
#include "transforms/storage/flows.h"

namespace floe {
namespace {

constexpr int kMostCopyLevels = 4;

isl::val width_of(const isl::map& map, int dimension) {
  const int rank = range_rank(map);
  const isl::map values = map.apply_range(tuple_map(rank, {coordinate(rank, dimension)}));
  return values.reverse().apply_range(values).deltas().dim_max_val(0);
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
    if (width_of(all, dimension).gt(width_of(cells, dimension).add(kMostCopyLevels))) return cells;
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
    isl::map held = box.apply_range(layout.reverse()).intersect(for_every_tile(cells, buffer.depth));
    if (exchange.period) held = held.intersect_range(*exchange.period);
    std::ranges::move(transfer_nests(kernel, buffer, held, Transfer::In), std::back_inserter(nests));
  }
  return nests;
}

}  // namespace

isl::map for_every_tile(const isl::map& cells, int depth) {
  return isl::manage(isl_map_add_dims(cells.copy(), isl_dim_in, depth - domain_rank(cells)));
}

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

void refuse_copy(const Access& access, const std::string& reason) {
  Refusal refusal(fmt::format("the tiles cannot each have their own {}", access.array->name));
  refusal.notes.push_back({access.location, access.text + " " + reason});
  throw Refusal(refusal);
}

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

}  // namespace floe
