#include "codegen/reductions.h"

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/openmp/teams.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "polyhedral/links.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

/// Whether updates of the array have their targets to themselves while the vectorised loop at `place` runs.
bool is_isolated(const Kernel& kernel, const std::vector<Placement>& all, const Placement& place,
                 const Access& target) {
  const Array& array = target.array;
  const auto lockstep =
      std::ranges::find_if(place.loops, [](const Loop* loop) { return runs_in_lockstep(*loop); });
  const int depth = static_cast<int>(lockstep - place.loops.begin());
  const auto vectorised =
      std::ranges::find_if(place.loops, [](const Loop* loop) { return loop->marks.lanes > 1; });
  const bool is_free = kernel.may_reassociate || target.may_reassociate || is_integer(array->element->type);
  if (vectorised == place.loops.end() || !is_free) return false;
  bool is_alone = true;
  for (const auto& dependence : kernel.dependences) {
    const auto is_update = [&](const Access& access) { return access.array == array && access.fold; };
    if (is_reorderable(kernel, *dependence) || !(is_update(dependence->from) || is_update(dependence->to)))
      continue;
    for_each_dependent_pair(
        all, *dependence, [&](const Placement& a, const Placement& b, const isl::set& pairs) {
          if (std::ranges::contains(a.loops, *vectorised) && std::ranges::contains(b.loops, *vectorised))
            is_alone =
                is_alone &&
                in_same_iteration(a, b, as_relation(pairs, rank_of(a.statement->domain)), depth).is_empty();
        });
  }
  return is_alone;
}

void flag_and_wrap_updates(Kernel& kernel, const std::set<Array>& reordered) {
  const Nodes before = kernel.body;
  const std::vector<Placement> all = placements(before);
  auto place = all.begin();
  for_each_statement(kernel.body, [&](Statement& statement) {
    rewrite_updates(statement, [&](const Stmt& stmt, const Update& update, const Access& target) {
      if (!reordered.contains(target.array)) return stmt;
      const Type& type = update.target->type;
      const bool may_overflow =
          is_integer(type) && type->is_signed && (update.fold == Fold::Sum || update.fold == Fold::Product);
      ExprNode node = may_overflow ? *fold_into(update) : *stmt->value;
      node.is_reorderable = is_isolated(kernel, all, *place, target);
      return evaluate(make_expr(std::move(node)));
    });
    ++place;
  });
}

/// A loop of one trip around the nodes, which stand at `depth`.
Loop enclosed(Kernel& kernel, Role role, Nodes nodes, int depth) {
  for_each_statement(nodes, [&](Statement& statement) {
    statement.transform.insert(statement.transform.begin() + depth,
                               constant_function(rank_of(statement.domain), 0));
  });
  Loop loop = new_loop(kernel, "team");
  loop.role = role;
  loop.body = std::move(nodes);
  return loop;
}

/// The operator, if each thread can have a partial result for all that the nodes' updates touch.
std::optional<Fold> common_fold(const Kernel& kernel, const Nodes& nodes, int depth, const Array& array) {
  std::set<Fold> folds;
  bool is_known = true;
  for (const Placement& place : placements(nodes)) {
    for (Access access : place.statement->accesses) {
      if (access.array != array || !access.fold) continue;
      folds.insert(*access.fold);
      access.is_certain = access.is_certain && std::ranges::none_of(place.loops, &Loop::depends_on_data);
      is_known = is_known && touches_existing_cells(kernel, *place.statement, access);
    }
  }
  const isl::map updated =
      footprint(nodes, depth, array, [](const Access& access) { return access.fold.has_value(); });
  const isl::map others = footprint(nodes, depth, array, [](const Access& access) { return !access.fold; });
  return is_known && !has_alias(kernel, array) && folds.size() == 1 && updated.is_disjoint(others)
             ? std::optional(*folds.begin())
             : std::nullopt;
}

void make_atomic(Nodes& nodes, const Array& array) {
  for_each_statement(nodes, [&](Statement& statement) {
    rewrite_updates(statement, [&](const Stmt& stmt, const Update& update, const Access& target) {
      return target.array == array ? section(Role::Atomic, evaluate(fold_into(update))) : stmt;
    });
  });
}

void add_partial_results(Kernel& kernel, int team, const Array& array, Fold fold) {
  const int depth = depth_of(kernel, team) + 1;
  const auto is_update = [](const Access& access) { return access.fold.has_value(); };
  const isl::map cells = footprint(find_loop(kernel, team).body, depth, array, is_update);
  const Buffer buffer =
      make_buffer(kernel, team, array, identifier_from(array->name) + "_partial", compact_layout(cells));
  Loop clear = enclosed(kernel, Role::EveryThread,
                        {transfer_nest(kernel, buffer, cells, Transfer::Clear, fold)}, depth);
  Loop merge =
      enclosed(kernel, Role::Exclusive, {transfer_nest(kernel, buffer, cells, Transfer::Merge, fold)}, depth);
  Nodes& body = find_loop(kernel, team).body;
  redirect(body, buffer, is_update);
  body.insert(body.begin(), std::move(clear));
  body.emplace_back(std::move(merge));
}

void separate_threads(Kernel& kernel, int loop, const std::map<int, Array>& targets) {
  const int depth = depth_of(kernel, loop);
  std::vector<std::pair<Array, Fold>> partial;
  for (const auto& [id, array] : targets) {
    if (const auto fold = common_fold(kernel, {find_loop(kernel, loop)}, depth, array))
      partial.emplace_back(array, *fold);
    else
      make_atomic(find_loop(kernel, loop).body, array);
  }
  if (partial.empty()) return;
  const Loop team = enclosed(kernel, Role::Team, {find_loop(kernel, loop)}, depth);
  replace_loop(kernel, loop, {team});
  for (const auto& [array, fold] : partial) add_partial_results(kernel, team.id, array, fold);
}

/// The arrays that a dealt loop updates from its first iteration to its last. Waiting for that would leave
/// one thread at work.
std::map<int, Array> reduced_across(const Kernel& kernel, const Loop& loop) {
  const int depth = depth_of(kernel, loop.id);
  const isl::map values = as_relation(iterations(loop.body, depth + 1), depth);
  const isl::val span = values.reverse().apply_range(values).deltas().dim_max_val(0);
  std::map<int, Array> targets;
  for (const Link& link : links_within(kernel, loop.id)) {
    if (!link.is_reorderable || !span.is_pos()) continue;
    const isl::set apart = distances(link.pairs, {link.source.statement->transform[depth]},
                                     {link.sink.statement->transform[depth]});
    if (apart.dim_max_val(0).max(apart.dim_min_val(0).neg()).mul(2).ge(span))
      targets[link.dependence->from.array->id] = link.dependence->from.array;
  }
  return targets;
}

/// Once threads have their own partial results, or update atomically, they need not wait for each other's.
void forget_updates(Kernel& kernel, int loop, const std::map<int, Array>& targets) {
  std::map<int, int> pieces_outside;
  for_each_statement(kernel.body, [&](const Statement& statement) { ++pieces_outside[statement.id]; });
  for_each_statement(find_loop(kernel, loop).body,
                     [&](const Statement& statement) { --pieces_outside[statement.id]; });
  std::erase_if(kernel.dependences, [&](const auto& dependence) {
    return is_reorderable(kernel, *dependence) && targets.contains(dependence->from.array->id) &&
           pieces_outside[dependence->source] + pieces_outside[dependence->sink] == 0;
  });
}

}  // namespace

void rewrite_updates(Statement& statement, const UpdateRewriter& rewriter) {
  statement.body = rewrite_stmts(statement.body, [&](const Stmt& stmt) {
    const auto update = stmt->kind == StmtKind::Expression ? as_update(stmt->value) : std::nullopt;
    if (!update || update->target->kind != ExprKind::Access) return stmt;
    const Access& target = statement.accesses[update->target->value];
    return target.fold ? rewriter(stmt, *update, target) : stmt;
  });
}

Kernel with_safe_reductions(Kernel kernel) {
  std::set<Array> reordered;
  std::map<int, std::map<int, Array>> shared;  // By parallel loop, then by array.
  find_violations(
      kernel, [&](const Dependence& dependence) { return is_reorderable(kernel, dependence); },
      [&](const Violation& violation) {
        const Array& array = violation.dependence->from.array;
        reordered.insert(array);
        const auto is_parallel = [](const Loop* loop) { return loop->marks.parallel; };
        if (violation.is_race)
          shared[(*std::ranges::find_if(violation.source.loops, is_parallel))->id][array->id] = array;
        return true;
      });
  const bool has_updates = std::ranges::any_of(
      kernel.dependences, [&](const auto& dependence) { return is_reorderable(kernel, *dependence); });
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (!has_updates || !is_innermost_dealt(*path.back())) return;
    for (const auto& [id, array] : reduced_across(kernel, *path.back())) {
      reordered.insert(array);
      shared[path.back()->id][id] = array;
    }
  });
  // An order that an earlier command chose may since have been taken as the one to keep.
  for (const auto& dependence : kernel.dependences)
    if (is_reorderable(kernel, *dependence) && dependence->from.array->kind == ArrayKind::Temporary)
      reordered.insert(dependence->from.array);
  flag_and_wrap_updates(kernel, reordered);
  for (const auto& [loop, targets] : shared) {
    if (find_loop(kernel, loop).marks.is_dealt) forget_updates(kernel, loop, targets);
    separate_threads(kernel, loop, targets);
  }
  return kernel;
}

}  // namespace floe
