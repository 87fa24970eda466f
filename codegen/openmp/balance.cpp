#include "codegen/openmp/balance.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/openmp/team_calls.h"

namespace floe {
namespace {

const auto kCut = std::make_shared<const Helper>(Helper{
    "floe_cut",
    R"(// The first trip of a share, by bisection. `work` is how much lies before `floe_trip`. A later share never
// starts further left, whatever the data, so the shares always divide the loop.
#define floe_cut(share, shares, trips, work) __extension__({ \
  long floe_trip = 0, floe_low = (share) < (shares) ? 0 : (trips), floe_high = (share) > 0 ? (trips) : 0, floe_goal = 0; \
  if (floe_low < floe_high) { \
    floe_goal = (work), floe_trip = (trips) - 1; \
    if ((work) > floe_goal) floe_goal += ((work) - floe_goal) * (share) / (shares); \
  } \
  while (floe_low < floe_high) { \
    floe_trip = (floe_low + floe_high) / 2; \
    if ((work) < floe_goal) floe_low = floe_trip + 1; else floe_high = floe_trip; \
  } \
  floe_low; }))"});

Expr index_constant_named(const std::string& name) {
  return reference(make_variable(name, with_const(index_type(), true)));
}

/// The start of the first ragged loop in an iteration, as an expression of the loop's counter.
Expr entries_before(const Stmt& loop) {
  for (const Stmt& stmt : loop->children[0]->children) {
    if (stmt->kind != StmtKind::Declare || !is_integer(stmt->variable->type)) continue;
    const auto is_local = [&](const Stmt& other) {
      return other->variable && mentions(stmt->value, other->variable);
    };
    if (stmt->role == Role::EveryThread && mentions(stmt->value, loop->variable) &&
        !contains_stmt(loop->children[0], is_local))
      return stmt->value;
  }
  return nullptr;
}

Stmt balanced(const Stmt& loop) {
  StmtNode inner = *loop;
  inner.marks.schedule.clear();
  const Expr entries = loop->step > 0 ? entries_before(loop) : nullptr;
  if (!entries) return make_stmt(std::move(inner));
  const Expr share = reference(make_variable("share", index_type()));
  const Expr shares = index_constant_named("shares");
  const Expr trips = index_constant_named("trips");
  const Expr first = index_constant_named("first_trip");
  const Expr end = index_constant_named("end_trip");
  const auto counter_at = [&](const Expr& trip) {
    return index_add(loop->value, index_multiply(integer(loop->step), trip));
  };
  // An iteration by itself costs about as much as an entry.
  const Expr trip = verbatim("floe_trip", index_type(), {});
  const Expr work = index_add(substitute_index(entries, loop->variable, counter_at(trip)), trip);
  const auto cut = [&](const Expr& number) {
    return call_helper(kCut, index_type(), {number, shares, trips, work});
  };
  const Expr count = index_binary("/", index_add(index_subtract(loop->limit, loop->value), loop->step - 1),
                                  integer(loop->step));
  StmtNode outer = inner;
  inner.marks.parallel = false;
  inner.loop = 0;
  inner.comment.clear();
  inner.value = counter_at(first);
  inner.limit = counter_at(end);
  outer.variable = share->variable;
  outer.value = integer(0);
  outer.limit = simplify_index(shares);
  outer.step = 1;
  outer.children = {
      block({declare(trips->variable, index_max(count, integer(0))), declare(first->variable, cut(share)),
             declare(end->variable, cut(index_add(share, 1))), make_stmt(std::move(inner))})};
  return block({declare(shares->variable, most_threads()), make_stmt(std::move(outer))});
}

}  // namespace

Stmt with_balanced_threads(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& stmt) {
    return stmt->kind == StmtKind::Range && stmt->marks.schedule == "balanced" ? balanced(stmt) : stmt;
  });
}

}  // namespace floe
