#include "polyhedral/expansion.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "polyhedral/isl.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

struct Use {
  Placement place;
  const Access* access;
};

bool is_inside(const Use& use, const Loop* loop) { return std::ranges::count(use.place.loops, loop) > 0; }

std::vector<Use> uses_of(const Kernel& kernel, const Array& array) {
  std::vector<Use> uses;
  for (const Placement& place : placements(kernel.body))
    for (const Access& access : place.statement->accesses)
      if (access.array == array) uses.push_back({place, &access});
  return uses;
}

/// The number of loops down to the pinned one that is this guard.
int depth_inside(const Placement& place, const Guard& guard) {
  const auto pinned = std::ranges::find_if(
      place.loops, [&](const Loop* loop) { return std::ranges::count(loop->lineage, guard.id) > 0; });
  return static_cast<int>(pinned - place.loops.begin()) + 1;
}

/// Those pairs of a write and a read where the write's guards have let it happen if the read does: the read
/// is under the same run of each test, and in the same trip of each pinned loop.
isl::map under_same_guards(const Placement& write, const Placement& read, isl::map pairs) {
  for (const Guard& guard : write.statement->guards) {
    const int depth = guard.is_test ? 0 : depth_inside(write, guard);
    if (std::ranges::count(read.statement->guards, guard.id, &Guard::id) == 0 ||
        shared_depth(write, read) < depth)
      return isl::map::empty(pairs.space());
    pairs = in_same_iteration(write, read, pairs, depth);
    // A test belongs to the source's counters, whatever has become of their loops.
    for (int k = 0; guard.is_test && k < guard.depth; ++k)
      pairs = isl::manage(isl_map_equate(pairs.release(), isl_dim_in, k, isl_dim_out, k));
  }
  return pairs;
}

/// Whether all that `read` sees was written earlier in the same iteration of the first `depth` loops.
bool is_covered(const Use& read, const std::vector<Use>& uses, int depth) {
  const Statement& reader = *read.place.statement;
  isl::set exposed = reader.domain.intersect(read.access->cells.domain());
  for (const Use& write : uses) {
    if (!write.access->surely_writes || shared_depth(write.place, read.place) < depth) continue;
    const isl::map same_cell = write.access->cells.intersect_domain(write.place.statement->domain)
                                   .apply_range(read.access->cells.reverse());
    const isl::map sure = under_same_guards(write.place, read.place, same_cell);
    exposed = exposed.subtract(running_before(write.place, read.place, sure, depth).range());
  }
  return exposed.is_empty();
}

/// The first use in the loop that rules out a copy for each iteration, with the reason.
std::optional<Note> obstacle(const LoopPath& path, const std::vector<Use>& uses) {
  for (const Use& use : uses) {
    if (!is_inside(use, path.back())) continue;
    const Access& access = *use.access;
    if (!access.is_affine || !access.lvalue || (!access.reads && !access.writes))
      return Note{access.location, fmt::format("it is not known which element {} touches", access.text)};
    if (access.reads && !is_covered(use, uses, static_cast<int>(path.size())))
      return Note{access.location,
                  fmt::format("{} may read a value from outside the iteration", access.text)};
  }
  return std::nullopt;
}

/// Whether a value written in the loop may be read outside it.
bool is_live_after(const LoopPath& path, const Array& array, const std::vector<Use>& uses) {
  return array->is_live_after || std::ranges::any_of(uses, [&](const Use& use) {
           if (!use.access->reads || is_inside(use, path.back())) return false;
           const auto apart = std::ranges::mismatch(use.place.loops, path).in1;
           return apart == use.place.loops.end() || !use.access->is_affine ||
                  !is_covered(use, uses, static_cast<int>(apart - use.place.loops.begin()) + 1);
         });
}

/// { o -> s : iteration o is the last to write s before anything outside the loop can touch the array }.
isl::map last_writes(const LoopPath& path, const Array& array, const std::vector<Use>& uses) {
  const int depth = static_cast<int>(path.size());
  const auto is_touched_beside = [&](const Loop* outer) {
    return std::ranges::any_of(
        uses, [&](const Use& use) { return is_inside(use, outer) && !is_inside(use, path.back()); });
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

std::optional<Note> obstacle_to_copying_out(const Loop* loop, const std::vector<Use>& uses) {
  for (const Use& use : uses)
    if (is_inside(use, loop) && use.access->writes &&
        (!use.access->surely_writes || !use.place.statement->guards.empty()))
      return Note{use.access->location, "its last value is needed, and data decide which write is the last"};
  return std::nullopt;
}

/// An inner loop's copy-out that is alone in this loop already runs in its last iteration only.
bool is_only_copied_out(const Loop& loop, const Array& array) {
  std::vector<bool> is_source;
  for_each_statement(loop.body, [&](const Statement& statement) {
    if (std::ranges::count(statement.accesses, array, &Access::array) > 0)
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
  const std::vector<Use> uses = uses_of(kernel, array);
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

void expand_scalars(Kernel& kernel) {
  const int last_array = kernel.last_id;
  for (const Node& node : kernel.body)
    if (node.loop()) expand_scalars_in(kernel, node.loop()->id, last_array);
}

}  // namespace floe
