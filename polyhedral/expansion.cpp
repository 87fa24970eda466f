#include "polyhedral/expansion.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "polyhedral/isl.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

struct TemporaryUse {
  Placement place;
  const Access* access;
};

bool is_inside(const TemporaryUse& use, const Loop* loop) {
  return std::ranges::contains(use.place.loops, loop);
}

std::vector<TemporaryUse> uses_of(const std::vector<Placement>& places, const Array& array) {
  std::vector<TemporaryUse> uses;
  for (const Placement& place : places)
    for (const Access& access : place.statement->accesses)
      if (access.array == array) uses.push_back({place, &access});
  return uses;
}

/// The number of loops down to the pinned one that is this guard.
int depth_of_guard(const Placement& place, const Guard& guard) {
  const auto pinned = std::ranges::find_if(
      place.loops, [&](const Loop* loop) { return std::ranges::contains(loop->lineage, guard.id); });
  return static_cast<int>(pinned - place.loops.begin()) + 1;
}

/// Those pairs of a write and a read where the write's guards have let it happen if the read does: the read
/// is under the same run of each test, and in the same trip of each pinned loop.
isl::map under_same_guards(const Placement& write, const Placement& read, isl::map pairs) {
  for (const Guard& guard : write.statement->guards) {
    const int depth = guard.is_test ? 0 : depth_of_guard(write, guard);
    if (!std::ranges::contains(read.statement->guards, guard.id, &Guard::id) ||
        shared_depth(write, read) < depth)
      return isl::map::empty(pairs.space());
    pairs = in_same_iteration(write, read, pairs, depth);
    // A test belongs to the source's counters, whatever has become of their loops.
    for (int k = 0; guard.is_test && k < guard.depth; ++k)
      pairs = isl::manage(isl_map_equate(pairs.release(), isl_dim_in, k, isl_dim_out, k));
  }
  return pairs;
}

/// Of `cells`, which instances of `reader` touch, those not written earlier in the same iteration of the
/// first `depth` loops.
isl::map uncovered(const Placement& reader, isl::map cells, const std::vector<TemporaryUse>& uses,
                   int depth) {
  for (const TemporaryUse& write : uses) {
    if (!write.access->surely_writes || shared_depth(write.place, reader) < depth) continue;
    const isl::map written = write.access->cells.intersect_domain(write.place.statement->domain);
    const isl::map sure = under_same_guards(write.place, reader, written.apply_range(cells.reverse()));
    cells = cells.subtract(running_before(write.place, reader, sure, depth).reverse().apply_range(written));
  }
  return cells;
}

bool is_covered(const TemporaryUse& read, const std::vector<TemporaryUse>& uses, int depth) {
  return uncovered(read.place, read.access->cells.intersect_domain(read.place.statement->domain), uses, depth)
      .is_empty();
}

/// The first use in the loop that rules out a copy for each iteration, with the reason.
std::optional<Note> obstacle(const LoopPath& path, const std::vector<TemporaryUse>& uses) {
  for (const TemporaryUse& use : uses) {
    if (!is_inside(use, path.back())) continue;
    const Access& access = *use.access;
    if (!is_plain(access))
      return Note{access.location, fmt::format("it is not known which element {} touches", access.text)};
    if (access.reads && !is_covered(use, uses, static_cast<int>(path.size())))
      return Note{access.location,
                  fmt::format("{} may read a value from outside the iteration", access.text)};
  }
  return std::nullopt;
}

/// Whether a value written in the loop may be read outside it.
bool is_live_after(const LoopPath& path, const Array& array, const std::vector<TemporaryUse>& uses) {
  return array->is_live_after || std::ranges::any_of(uses, [&](const TemporaryUse& use) {
           if (!use.access->reads || is_inside(use, path.back())) return false;
           const auto apart = std::ranges::mismatch(use.place.loops, path).in1;
           return apart == use.place.loops.end() || !use.access->is_affine ||
                  !is_covered(use, uses, static_cast<int>(apart - use.place.loops.begin()) + 1);
         });
}

/// { o -> s : iteration o is the last to write s before anything outside the loop can touch the array }.
isl::map last_writes(const LoopPath& path, const Array& array, const std::vector<TemporaryUse>& uses) {
  const int depth = static_cast<int>(path.size());
  const auto is_touched_beside = [&](const Loop* outer) {
    return std::ranges::any_of(
        uses, [&](const TemporaryUse& use) { return is_inside(use, outer) && !is_inside(use, path.back()); });
  };
  const int fixed = static_cast<int>(std::ranges::count_if(path, is_touched_beside));
  std::vector<isl::pw_aff> time = coordinates(depth, 0, depth);
  for (int k = 0; k < depth; ++k)
    if (path[k]->is_descending) time[k] = time[k].neg();
  const isl::map clock = tuple_map(depth, time);
  const isl::map written =
      footprint(path.back()->body, depth, array, [](const Access& access) { return access.writes; });
  const isl::map key = side_by_side(written, tuple_map(depth, coordinates(depth, 0, fixed)));
  const isl::map last = key.reverse().apply_range(clock).lexmax().apply_range(clock.reverse()).reverse();
  return without_outputs(last, array->rank(), fixed);
}

std::optional<Note> obstacle_to_copying_out(const Loop* loop, const std::vector<TemporaryUse>& uses) {
  for (const TemporaryUse& use : uses)
    if (is_inside(use, loop) && use.access->writes &&
        (!use.access->surely_writes || !use.place.statement->guards.empty()))
      return Note{use.access->location, "its last value is needed, and data decide which write is the last"};
  return std::nullopt;
}

/// An inner loop's copy-out that is alone in this loop already runs in its last iteration only.
bool is_only_copied_out(const Loop& loop, const Array& array) {
  std::vector<bool> is_source;
  for_each_statement(loop.body, [&](const Statement& statement) {
    if (std::ranges::contains(statement.accesses, array, &Access::array))
      is_source.push_back(statement.is_source);
  });
  return is_source == std::vector{false};
}

/// Arrays with identities above `last_array` are the copies themselves.
void expand_scalars_in(Kernel& kernel, int loop, int last_array) {
  std::vector<int> inner;
  for (const Node& node : find_loop(kernel, loop).body)
    if (node.loop()) inner.push_back(node.loop()->id);
  for (const int id : inner) expand_scalars_in(kernel, id, last_array);

  const int depth = depth_of(kernel, loop);
  std::map<int, Array> scalars;
  for_each_statement(find_loop(kernel, loop).body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses) {
      const ArrayNode& array = *access.array;
      if (access.writes && array.element->kind == ExprKind::Variable && array.has_storage() &&
          array.id <= last_array && array.expanded_rank <= depth &&
          array.element->type->kind != TypeKind::Record && !array.element->type->is_volatile)
        scalars[array.id] = access.array;
    }
  });
  for (const auto& [id, scalar] : scalars) {
    if (is_only_copied_out(find_loop(kernel, loop), scalar)) continue;
    try {
      expand_array(kernel, loop, scalar);
    } catch (const Refusal&) {
      continue;  // It carries a value from one iteration to the next, so its dependences are real.
    }
  }
}

}  // namespace

Array expand_array(Kernel& kernel, int loop, const Array& array) {
  const LoopPath path = path_to(kernel, loop);
  const std::vector<TemporaryUse> uses = uses_of(placements(kernel.body), array);
  auto note = obstacle(path, uses);
  const bool is_needed_later = !note && is_live_after(path, array, uses);
  if (is_needed_later) note = obstacle_to_copying_out(path.back(), uses);
  if (has_alias(kernel, array)) note = Note{{}, "it may share memory with another array"};
  if (note) {
    Refusal refusal(
        fmt::format("the iterations of {} cannot each have their own {}", path.back()->name, array->name));
    refusal.notes.push_back(*note);
    throw Refusal(refusal);
  }

  const isl::map cells = footprint(path.back()->body, static_cast<int>(path.size()), array);
  const isl::map last = is_needed_later ? last_writes(path, array, uses) : isl::map();
  const Buffer buffer = make_buffer(kernel, loop, array, array->name, compact_layout(cells));
  redirect(find_loop(kernel, loop).body, buffer, {});
  if (is_needed_later) {
    Node copy_out = transfer_nest(kernel, buffer, last, Transfer::Out);
    find_loop(kernel, loop).body.push_back(std::move(copy_out));
  }
  return buffer.array;
}

bool is_local_array(const Array& array) {
  return !array->is_live_after && array->rank() > array->expanded_rank &&
         (array->kind == ArrayKind::Variable || array->kind == ArrayKind::Temporary);
}

std::optional<LocalArray> expand_local_array(Kernel& kernel, const Array& array, int deepest) {
  const std::vector<TemporaryUse> uses = uses_of(placements(kernel.body), array);
  if (has_alias(kernel, array) ||
      std::ranges::none_of(uses, [](const TemporaryUse& use) { return use.access->writes; }) ||
      !std::ranges::all_of(uses, [](const TemporaryUse& use) { return is_plain(*use.access); }))
    return std::nullopt;
  LoopPath path = uses.front().place.loops;
  for (const TemporaryUse& use : uses)
    deepest = std::min(deepest, shared_depth(uses.front().place, use.place));
  path.resize(deepest);
  while (!path.empty() && obstacle(path, uses)) path.pop_back();
  const int loop = path.empty() ? 0 : path.back()->id;
  // The source is not defined for the sizes that make a subscript negative.
  const int rank = array->rank();
  const isl::set possible = coordinate(rank, array->expanded_rank).ge_set(constant_function(rank, 0));
  isl::map exposed = footprint({}, 0, array);
  if (loop == 0 && array->kind != ArrayKind::Temporary)
    exposed = exposed_cells(placements(kernel.body), array, 0, &Access::reads).intersect_range(possible);
  const auto exists = [&](const TemporaryUse& use) {
    return touches_existing_cells(kernel, *use.place.statement, *use.access);
  };
  if (!exposed.is_empty() && !std::ranges::all_of(uses, exists)) return std::nullopt;
  const Buffer buffer = make_buffer(kernel, loop, array, array->root->name, possible.identity());
  redirect(kernel.body, buffer, {});
  const Nodes copies = transfer_nests(kernel, buffer, exposed, Transfer::In);
  kernel.body.insert(kernel.body.begin(), copies.begin(), copies.end());
  return LocalArray{buffer.array, loop};
}

isl::map cells_of(const Statement& statement, const Array& array, const AccessFilter& chosen) {
  isl::map cells = isl::map::empty(all_pairs(rank_of(statement.domain), array->rank()).space());
  for (const Access& access : statement.accesses)
    if (access.array == array && (!chosen || chosen(access)))
      cells = cells.unite(access.cells.gist_domain(statement.domain)).coalesce();
  return cells.intersect_domain(statement.domain);
}

isl::map box_of(const Statement& statement, const Array& array) {
  if (std::ranges::count(statement.accesses, array, &Access::array) < 3) return cells_of(statement, array);
  const int rank = rank_of(statement.domain);
  std::vector<isl::map> subscripts(array->rank(), isl::map::empty(all_pairs(rank, 1).space()));
  for (const Access& access : statement.accesses) {
    for (int k = 0; access.array == array && k < array->rank(); ++k) {
      const isl::map values =
          without_outputs(without_outputs(access.cells, k + 1, array->rank() - k - 1), 0, k);
      if (!values.is_subset(subscripts[k])) subscripts[k] = subscripts[k].unite(values).coalesce();
    }
  }
  isl::map box = all_pairs(rank, 0).intersect_domain(statement.domain);
  for (const isl::map& values : subscripts)
    box = side_by_side(box, values.gist_domain(statement.domain).coalesce());
  return box;
}

isl::map exposed_cells(const std::vector<Placement>& group, const Array& array, int depth,
                       const AccessFilter& chosen) {
  const std::vector<TemporaryUse> uses = uses_of(group, array);
  isl::map exposed = footprint({}, depth, array);
  for (const Placement& place : group) {
    const isl::map cells = cells_of(*place.statement, array, chosen);
    if (cells.is_empty()) continue;
    exposed = exposed.unite(
        loop_values(*place.statement, depth).reverse().apply_range(uncovered(place, cells, uses, depth)));
  }
  return exposed.coalesce();
}

void expand_scalars(Kernel& kernel) {
  const int last_array = kernel.last_id;
  for (const Node& node : kernel.body)
    if (node.loop()) expand_scalars_in(kernel, node.loop()->id, last_array);
}

}  // namespace floe
