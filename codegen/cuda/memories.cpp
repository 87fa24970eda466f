#include "codegen/cuda/memories.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ast/print.h"
#include "codegen/contraction.h"
#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"

namespace floe::cuda {
namespace {

/// Whether each copy of the temporary belongs to one thread of one block of one launch.
bool is_private(DeviceModel& model, const Array& array) {
  const auto uses_it = [&](const Statement& statement) {
    return std::ranges::contains(statement.accesses, array, &Access::array);
  };
  const auto is_hosts = [&](const Placement& place) {
    return place.statement->thread.empty() && uses_it(*place.statement);
  };
  std::set<int> numberings;  // A thread's own storage is contracted in terms of just one.
  for (const Placement& place : placements(model.kernel.body))
    if (uses_it(*place.statement)) numberings.insert(place.statement->thread_row);
  if (array->device.is_shared || numberings.size() > 1 ||
      std::ranges::any_of(placements(model.kernel.body), is_hosts))
    return false;
  isl::set taken = isl::set::empty(tuple_space(array->expanded_rank));
  for (const Launch& launch : model.launches) {
    isl::map owners = isl::map::empty(all_pairs(array->expanded_rank, launch.body_depth() + 1).space());
    for_each_statement(std::as_const(model.body_of(launch)), [&](const Statement& statement) {
      if (!uses_it(statement)) return;
      const isl::map copies = without_outputs(cells_of(statement, array), array->expanded_rank,
                                              array->rank() - array->expanded_rank);
      owners = owners.unite(copies.reverse().apply_range(side_by_side(
          loop_values(statement, launch.body_depth()), thread_number(statement, launch.shape).as_map())));
    });
    owners = owners.intersect_params(model.kernel.context).coalesce();
    if (!owners.is_single_valued() || !owners.domain().is_disjoint(taken)) return false;
    taken = taken.unite(owners.domain());
  }
  return true;
}

/// The launch whose blocks each have their own of what is declared in the loop; null if there is none.
Launch* launch_around(DeviceModel& model, int scope) {
  const LoopPath path = scope == 0 ? LoopPath{} : path_to(model.kernel, scope);
  const auto found = std::ranges::find_if(model.launches, [&](const Launch& launch) {
    return std::ssize(path) >= launch.body_depth() && path[launch.depth]->id == launch.loop;
  });
  return found == model.launches.end() ? nullptr : &*found;
}

void require_room(const Launch& launch) {
  double bytes = 0;
  std::vector<std::string> declarations;
  for (const Array& array : launch.shared) {
    const Type& type = array->root->type;
    if (type->bytes == 0)
      throw Refusal(fmt::format("a block's threads would share {}, whose size is no constant", array->name));
    bytes += static_cast<double>(type->bytes);
    declarations.push_back(declaration_to_c(type, array->name));
  }
  if (bytes <= kMostSharedBytes) return;
  Refusal refusal(
      fmt::format("a block would need {} bytes of shared memory, but can have {}", bytes, kMostSharedBytes));
  refusal.help = fmt::format("make the tiles smaller; it holds {}", fmt::join(declarations, ", "));
  throw Refusal(refusal);
}

}  // namespace

void assign_memories(DeviceModel& model) {
  for (const Array& array : std::vector(model.kernel.arrays)) {
    if (array->kind != ArrayKind::Temporary || is_private(model, array)) continue;
    for (const auto& [stored, scope] : lay_out(model.kernel, array)) {
      Launch* launch = launch_around(model, scope);
      (launch ? launch->shared : model.scratch).push_back(stored);
    }
  }
  std::ranges::for_each(model.launches, require_room);
}

}  // namespace floe::cuda
