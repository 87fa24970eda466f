#include "codegen/openmp/balance.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/openmp/team_calls.h"

namespace floe {
namespace {

Expr index_variable(const std::string& name) { return reference(make_variable(name, index_type())); }

Stmt set(const Expr& target, const Expr& value) { return evaluate(assign("=", target, value)); }

/// The start of the first ragged loop in an iteration, as an expression of the loop's counter.
Expr entries_before(const Stmt& loop) {
  for (const Stmt& stmt : loop->children[0]->children) {
    if (stmt->kind != StmtKind::Declare) continue;
    const auto is_local = [&](const Stmt& other) {
      return other->variable && mentions(stmt->value, other->variable);
    };
    if (stmt->role == Role::EveryThread && mentions(stmt->value, loop->variable) &&
        !contains_stmt(loop->children[0], is_local))
      return stmt->value;
  }
  return nullptr;
}

/// Sets `trip` to the first whose work, from the loop's start, is at least `share` parts of the last one's. A
/// larger share never ends further left, whatever the data, so the stretches always divide the loop.
Stmt bisection(const Stmt& loop, const Expr& entries, const Expr& trips, const Expr& share,
               const Expr& trip) {
  const auto work = [&](const Expr& number) {
    const Expr counter = index_add(loop->value, index_multiply(integer(loop->step), number));
    // An iteration costs about as much as an entry by itself.
    return index_add(substitute_index(entries, loop->variable, counter), number);
  };
  const Expr end = index_variable("end");
  const Expr middle = index_variable("middle");
  const Expr whole = index_subtract(work(index_add(trips, -1)), work(integer(0)));
  const Expr is_short =
      index_binary("<", index_multiply(index_subtract(work(middle), work(integer(0))), most_threads()),
                   index_multiply(whole, share));
  const Stmt halve = block({declare(middle->variable, index_binary("/", index_add(trip, end), integer(2))),
                            if_then(is_short, set(trip, index_add(middle, 1)), set(end, middle))});
  return block(
      {declare(trip->variable, conditional(index_binary("<", share, most_threads()), integer(0), trips)),
       make_stmt({.kind = StmtKind::For,
                  .condition = index_binary("<", trip, end),
                  .init = declare(end->variable,
                                  conditional(index_binary(">", share, integer(0)), trips, integer(0))),
                  .children = {halve}})});
}

Stmt balanced(const Stmt& loop) {
  StmtNode inner = *loop;
  inner.marks.schedule.clear();
  const Expr entries = loop->step > 0 ? entries_before(loop) : nullptr;
  if (!entries) return make_stmt(std::move(inner));
  const Expr part = index_variable("part");
  const Expr trips = index_variable("trips");
  const Expr first = index_variable("first_trip");
  const Expr end = index_variable("end_trip");
  const Expr step = integer(loop->step);
  StmtNode outer = inner;
  inner.marks.parallel = false;
  inner.loop = 0;
  inner.comment.clear();
  inner.value = index_add(loop->value, index_multiply(step, first));
  inner.limit = index_add(loop->value, index_multiply(step, end));
  outer.variable = part->variable;
  outer.value = integer(0);
  outer.limit = most_threads();
  outer.step = 1;
  const Expr count =
      index_binary("/", index_add(index_subtract(loop->limit, loop->value), loop->step - 1), step);
  outer.children = {block(
      {declare(trips->variable, index_max(count, integer(0))), bisection(loop, entries, trips, part, first),
       bisection(loop, entries, trips, index_add(part, 1), end), make_stmt(std::move(inner))})};
  return make_stmt(std::move(outer));
}

}  // namespace

Stmt with_balanced_threads(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& stmt) {
    return stmt->kind == StmtKind::Range && stmt->marks.schedule == "balanced" ? balanced(stmt) : stmt;
  });
}

}  // namespace floe
