#include "codegen/steady_loads.h"

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

/// Finds the depth d of the outermost loop such that no store touches a load's cell while the first d loops
/// keep their values.
class SteadyDepths {
 public:
  SteadyDepths(const Kernel& kernel, const std::vector<Placement>& all, const Placement& reader)
      : kernel_(kernel), all_(all), reader_(reader) {
    // Loads move no further than out of the innermost loop that lowering is sure to keep.
    for (int depth = 0; depth < std::ssize(reader.loops); ++depth)
      if (reader.loops[depth]->marks.unroll == 1 && reader.loops[depth]->marks.lanes == 1) useful_ = depth;
  }

  int of(const Access& load) {
    int depth = 0;
    for (const Placement& writer : all_) {
      const int shared = shared_depth(reader_, writer);
      for (const Access& store : writer.statement->accesses) {
        const auto pairs = store.writes && depth < shared ? conflicts(kernel_, load, store) : std::nullopt;
        if (!pairs) continue;
        int clear = shared;
        while (clear > std::max(depth, useful_) && pairs->is_disjoint(in_one_run(writer, clear - 1))) --clear;
        depth = clear;
      }
    }
    return depth;
  }

  /// Whether the store alone touches its cell, and only once, within a run of the vectorised loop around it.
  bool is_alone(const Expr& target) {
    const Access& store = reader_.statement->accesses[target->value];
    int mentions = 0;
    visit_exprs(reader_.statement->body, [&](const Expr& part) { mentions += equal(part, target) ? 1 : 0; });
    const int depth = static_cast<int>(reader_.loops.size()) - 1;
    if (mentions > 1 || depth < 0 || reader_.loops[depth]->marks.lanes == 1) return false;
    for (const Placement& other : all_) {
      if (shared_depth(reader_, other) <= depth) continue;
      for (const Access& access : other.statement->accesses) {
        auto pairs = conflicts(kernel_, store, access);
        if (pairs && &access == &store) pairs = pairs->subtract(reader_.statement->domain.identity());
        if (pairs && !pairs->is_disjoint(in_one_run(other, depth))) return false;
      }
    }
    return true;
  }

 private:
  /// The pairs of instances that one run of the loop at `depth` holds. Iterations in lockstep share a run.
  isl::map in_one_run(const Placement& writer, int depth) {
    const std::pair key(writer.position, depth);
    if (const auto known = runs_.find(key); known != runs_.end()) return known->second;
    const auto outer_values = [&](const Statement& statement) {
      std::vector<isl::pw_aff> values;
      for (int level = 0; level < depth; ++level)
        if (!runs_in_lockstep(*reader_.loops[level])) values.push_back(statement.transform[level]);
      return tuple_map(rank_of(statement.domain), values).intersect_domain(statement.domain);
    };
    const isl::map pairs =
        outer_values(*reader_.statement).apply_range(outer_values(*writer.statement).reverse());
    return runs_.emplace(key, pairs).first->second;
  }

  const Kernel& kernel_;
  const std::vector<Placement>& all_;
  const Placement& reader_;
  int useful_ = 0;
  std::map<std::pair<int, int>, isl::map> runs_;
};

Expr steady_in(int loop, const Expr& lvalue) {
  ExprNode node = *lvalue;
  node.facts.steady_loop = loop;
  return make_expr(std::move(node));
}

/// The pointers that an lvalue follows have accesses of their own, but no Access nodes.
Expr with_steady_pointers(int loop, const Expr& lvalue) {
  const bool is_step = lvalue->kind == ExprKind::Index || lvalue->kind == ExprKind::Member ||
                       (lvalue->kind == ExprKind::Unary && lvalue->text == "*");
  if (!is_step) return lvalue;
  std::vector<Expr> operands = lvalue->operands;
  operands[0] = with_steady_pointers(loop, operands[0]);
  if (operands[0]->type->kind == TypeKind::Pointer) operands[0] = steady_in(loop, operands[0]);
  return with_operands(lvalue, std::move(operands));
}

void note_steady_loads(const Kernel& kernel, Statement& statement, const LoopPath& loops,
                       SteadyDepths depths) {
  const auto loop_at = [&](int depth) { return depth < std::ssize(loops) ? loops[depth]->id : 0; };
  std::vector<int> steady;
  int pointer_depth = 0;
  for (const Access& access : statement.accesses) {
    const bool is_load = access.lvalue && access.reads && !access.writes;
    const int depth = is_load ? depths.of(access) : static_cast<int>(loops.size());
    steady.push_back(loop_at(depth));
    if (access.lvalue && access.lvalue->type->kind == TypeKind::Pointer && access.reads)
      pointer_depth = std::max(pointer_depth, depth);
  }
  const auto noted = [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& part) {
      if (part->variable && std::ranges::contains(kernel.parameters, part->variable, &Parameter::variable))
        return steady_in(loop_at(0), part);
      if (part->kind != ExprKind::Access) return part;
      ExprNode node = *part;
      node.facts.steady_loop = steady[part->value];
      node.facts.is_streamed = part->facts.is_streamed && depths.is_alone(part);
      return make_expr(std::move(node));
    });
  };
  statement.body = map_exprs(statement.body, noted);
  for (Access& access : statement.accesses)
    if (access.lvalue) access.lvalue = noted(with_steady_pointers(loop_at(pointer_depth), access.lvalue));
}

}  // namespace

Kernel with_steady_loads(Kernel kernel) {
  edit_loops(kernel.body, [&](Loop& loop) { make_piece(kernel, loop); });
  const std::vector<Placement> all = placements(kernel.body);
  auto place = all.begin();
  for_each_statement(kernel.body, [&](Statement& statement) {
    note_steady_loads(kernel, statement, place->loops, SteadyDepths(kernel, all, *place));
    ++place;
  });
  return kernel;
}

}  // namespace floe
