#include "transforms/storage/flows.h"

#include <algorithm>
#include <map>

#include "polyhedral/dependences.h"
#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"
#include "polyhedral/liveness.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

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

}  // namespace

bool is_under_test(const Statement& statement) {
  return std::ranges::any_of(statement.guards, &Guard::is_test);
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

bool is_fed_from_outside(const Kernel& kernel, int scope, const std::set<int>& group, const Array& array) {
  const std::map<int, Member> members = members_of(kernel, scope);
  return std::ranges::any_of(kernel.dependences, [&](const auto& dependence) {
    return dependence->to.array == array && dependence->from.writes && group.contains(dependence->sink) &&
           (!group.contains(dependence->source) ||
            !dependence->pairs.is_subset(pairs_within(members, *dependence)));
  });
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

}  // namespace floe
