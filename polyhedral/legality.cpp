#include "polyhedral/legality.h"

#include <fmt/format.h>

#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/witness.h"

namespace floe {
namespace {

/// Iterations less than this far apart may run in lockstep.
std::int64_t strip_width(const Loop& loop) {
  const LoopMarks& marks = loop.marks;
  const std::int64_t iterations = std::int64_t{marks.lanes} * (is_jammed(loop) ? marks.unroll : 1);
  return (iterations - 1) * marks.stride + 1;
}

bool is_shared_among_threads(const LoopPath& loops, int depth) {
  for (int outer = 0; outer <= depth; ++outer)
    if (loops[outer]->marks.parallel && depth < outer + loops[outer]->marks.collapse) return true;
  return false;
}

/// Lanes of one assignment all read before any writes.
bool reads_before_it_writes(const Statement& statement) {
  int stores = 0;
  visit_exprs(statement.body, [&](const Expr& expr) { stores += is_store(expr) ? 1 : 0; });
  return statement.body->kind == StmtKind::Expression && is_store(statement.body->value) && stores == 1;
}

/// Of the pairs that no loop has settled, those that the statements' order breaks.
isl::set broken_by_statement_order(const Dependence& dependence, const Placement& a, const Placement& b,
                                   isl::set pairs) {
  const int shared = shared_depth(a, b);
  const bool is_self = a.position == b.position;
  if (a.position < b.position ||
      (is_self && dependence.kind == DependenceKind::Anti && reads_before_it_writes(*a.statement)))
    return isl::set::empty(pairs.space());
  // Jammed copies of one statement, or of a whole innermost body, follow each other in order.
  if (!is_self && (shared == 0 || has_inner_loops(*a.loops[shared - 1]))) return pairs;
  for (int depth = 0; depth < shared; ++depth)
    if (is_jammed(*a.loops[depth]) && a.loops[depth]->marks.lanes == 1)
      pairs = pairs.intersect(lead_at(a, b, depth).eq_set(constant_function(rank_of(pairs), 0)));
  return pairs;
}

/// Returns false once `report` has.
bool check_pairs(const Dependence& dependence, const Placement& a, const Placement& b, isl::set pairs,
                 const std::function<bool(const Violation&)>& report) {
  const auto goes_on_after = [&](const isl::set& broken, int depth, bool is_race) {
    return broken.is_empty() ||
           report({&dependence, a, b, as_relation(broken, rank_of(a.statement->domain)), depth, is_race});
  };
  const isl::pw_aff zero = constant_function(rank_of(pairs), 0);
  const int shared = shared_depth(a, b);
  for (int depth = 0; depth < shared; ++depth) {
    if (pairs.is_empty()) return true;
    const isl::pw_aff lead = lead_at(a, b, depth);
    if (!goes_on_after(pairs.intersect(lead.lt_set(zero)), depth, false)) return false;
    const bool is_parallel = is_shared_among_threads(a.loops, depth);
    if (is_parallel && !goes_on_after(pairs.intersect(lead.gt_set(zero)), depth, true)) return false;
    const std::int64_t width = strip_width(*a.loops[depth]);
    pairs = pairs.intersect(width == 1 ? lead.eq_set(zero)
                                       : lead.ge_set(zero).intersect(lead.lt_set(zero.add_constant(width))));
  }
  return goes_on_after(broken_by_statement_order(dependence, a, b, pairs), shared, false);
}

void check_collapse(const Loop& outer) {
  const Loop* loop = &outer;
  for (int joined = 1; joined < outer.marks.collapse; ++joined) {
    const bool is_plain = loop->marks.unroll == 1 && loop->marks.lanes == 1;
    loop = loop->body.size() == 1 ? loop->body.front().loop() : nullptr;
    if (!loop || loop->is_pinned || !is_plain)
      throw Refusal(
          fmt::format("collapse = {0} needs {0} perfectly nested loops from {1} inwards, of which only the "
                      "last may be unrolled or vectorised",
                      outer.marks.collapse, outer.name));
  }
}

void check_marks(const LoopPath& path) {
  const Loop& loop = *path.back();
  if (loop.marks.parallel) check_collapse(loop);
  for (const Loop* outer : path) {
    if (outer == &loop) break;
    if (outer->marks.lanes > 1 && loop.marks.lanes > 1)
      throw Refusal(
          fmt::format("loop {} would be vectorised inside the vectorised loop {}", loop.name, outer->name));
    if (!outer->marks.parallel || !loop.marks.parallel) continue;
    Refusal refusal(
        fmt::format("loop {} would be parallel inside the parallel loop {}", loop.name, outer->name));
    refusal.help =
        fmt::format("to share out both loops, write parallel(\"{}\", {{collapse = 2}})", outer->name);
    throw Refusal(refusal);
  }
}

}  // namespace

isl::pw_aff lead_at(const Placement& source, const Placement& sink, int depth) {
  const int source_rank = rank_of(source.statement->domain);
  const isl::pw_aff first = extended(source.statement->transform[depth], rank_of(sink.statement->domain));
  const isl::pw_aff second = isl::manage(
      isl_pw_aff_insert_dims(sink.statement->transform[depth].copy(), isl_dim_in, 0, source_rank));
  return source.loops[depth]->is_descending ? first.sub(second) : second.sub(first);
}

void for_each_dependent_pair(
    const std::vector<Placement>& all, const Dependence& dependence,
    const std::function<void(const Placement&, const Placement&, const isl::set&)>& action) {
  for (const Placement& a : all) {
    if (a.statement->id != dependence.source) continue;
    for (const Placement& b : all)
      if (b.statement->id == dependence.sink)
        action(
            a, b,
            as_tuples(
                dependence.pairs.intersect_domain(a.statement->domain).intersect_range(b.statement->domain)));
  }
}

void find_violations(const Kernel& kernel, const std::function<bool(const Dependence&)>& chosen,
                     const std::function<bool(const Violation&)>& report) {
  const std::vector<Placement> all = placements(kernel.body);
  bool goes_on = true;
  for (const auto& dependence : kernel.dependences) {
    if (!goes_on || !chosen(*dependence)) continue;
    for_each_dependent_pair(
        all, *dependence, [&](const Placement& a, const Placement& b, const isl::set& pairs) {
          goes_on = goes_on && check_pairs(*dependence, a, b, pairs.intersect_params(kernel.context), report);
        });
  }
}

void check_legality(const Kernel& kernel, const std::string& command) {
  for_each_loop(kernel.body, check_marks);
  find_violations(
      kernel, [&](const Dependence& dependence) { return !is_reorderable(kernel, dependence); },
      [&](const Violation& violation) -> bool { throw explain(violation, command); });
}

bool can_be_parallel(const Kernel& kernel, int loop) {
  Kernel trial = kernel;
  Loop& marked = find_loop(trial, loop);
  if (marked.is_pinned) return false;
  marked.marks.parallel = true;
  std::set<int> inside;
  for_each_statement(marked.body, [&](const Statement& statement) { inside.insert(statement.id); });
  bool is_legal = true;
  find_violations(
      trial,
      [&](const Dependence& dependence) {
        return inside.contains(dependence.source) && inside.contains(dependence.sink) &&
               !is_reorderable(kernel, dependence);
      },
      [&](const Violation&) { return is_legal = false; });
  return is_legal;
}

}  // namespace floe
