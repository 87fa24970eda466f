#include "codegen/lower/share_values.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/common_values.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/invariants.h"
#include "codegen/lower/trips.h"

namespace floe::lower {
namespace {

/// What surrounds a statement.
struct Context {
  int loop = 0;  ///< The innermost of the model's loops.
  bool is_in_loop = false;
  Expr guard = {};    ///< The condition of the innermost `if`, where that holds and no loop lies between.
  int collapsed = 0;  ///< How many loops from here on OpenMP shares out as one.
};

/// Whether the guard is `a <= b`, with b - a less than the loop's length.
bool ensures_a_trip(const Expr& guard, const Stmt& loop) {
  if (!guard || guard->kind != ExprKind::Binary || guard->text != "<=" || loop->step < 0) return false;
  const auto is_exact = [](const Expr& side) { return is_integer(side->type) && side->type->is_signed; };
  if (!std::ranges::all_of(guard->operands, is_exact)) return false;
  const Expr slack = index_subtract(guard->operands[1], guard->operands[0]);
  return index_constant(index_subtract(index_subtract(loop->limit, loop->value), slack)) > 0;
}

Stmt shared(const Stmt& stmt, Context context, bool is_among_threads);

Stmt shared_block(const Stmt& scope, const Context& context) {
  // A constant among threads would have to be computed by each of them, at the right time.
  const bool is_among_threads = involves_threads(scope);
  std::vector<Stmt> children = scope->children;
  for (Stmt& child : children) child = shared(child, context, is_among_threads);
  const Stmt inside = with_children(scope, std::move(children));
  return is_among_threads || !context.is_in_loop ? inside : with_common_values_named(inside, context.loop);
}

Stmt shared_loop(const Stmt& loop, const Context& context, bool is_among_threads) {
  const int collapsed = loop->marks.parallel ? loop->marks.collapse : context.collapsed;
  const Context inside{loop->loop == 0 ? context.loop : loop->loop, true, nullptr, collapsed - 1};
  const bool is_entered = ensures_a_trip(context.guard, loop) || !Trips::of(loop).at_least(1);
  const bool has_room = collapsed <= 0 && !involves_threads(loop) && !(is_entered && is_among_threads);
  const auto [constants, rest] =
      has_room && !contains_range(loop->children[0]) ? without_invariants(loop) : Hoisted{block({}), loop};
  const Stmt result = edited(rest, [&](StmtNode& node) {
    node.children = {shared_block(node.children[0], inside)};
    node.marks.is_entered = is_entered;
  });
  return constants->children.empty() ? result : if_entered(result, constants, nullptr);
}

Stmt shared(const Stmt& stmt, Context context, bool is_among_threads) {
  if (stmt->kind == StmtKind::Block) return shared_block(stmt, context);
  if (stmt->kind == StmtKind::Range) return shared_loop(stmt, context, is_among_threads);
  if (stmt->kind == StmtKind::Directive || (stmt->kind == StmtKind::Section && stmt->role == Role::Atomic))
    return stmt;
  std::vector<Stmt> children = stmt->children;
  for (std::size_t k = 0; k < children.size(); ++k) {
    context.guard = stmt->kind == StmtKind::If && k == 0 ? stmt->condition : nullptr;
    children[k] = shared_block(children[k], context);
  }
  return with_children(stmt, std::move(children));
}

}  // namespace
}  // namespace floe::lower

namespace floe {

Stmt with_values_shared(const Stmt& code) { return lower::shared(code, {}, false); }

}  // namespace floe
