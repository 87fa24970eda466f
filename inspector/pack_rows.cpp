// Once rows are reordered, a load such as `val[ptr[i + 1] - 1]` knows its row only through `order[e]`, for
// some affine e. Its copy is indexed by that e, so the loop reads it in sequence.
#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "codegen/inspected_data.h"
#include "inspector/loads.h"
#include "inspector/recount.h"
#include "inspector/rows.h"
#include "inspector/step.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

/// Adds the reads of the inspector's arrays in the expression. False if a counter enters it in another way.
bool find_orders(const Statement& statement, const Expr& expr, std::set<const Access*>& orders) {
  if (expr->kind != ExprKind::Access)
    return !std::ranges::contains(statement.counters, expr->variable) &&
           std::ranges::all_of(expr->operands,
                               [&](const Expr& operand) { return find_orders(statement, operand, orders); });
  const Access& access = statement.accesses[expr->value];
  if (access.array->kind != ArrayKind::Inspected) return find_orders(statement, access.lvalue, orders);
  orders.insert(&access);
  return true;
}

/// The one read of an order that tells the load's address, if there is one.
const Access* order_behind(const Statement& statement, const Access& load) {
  std::set<const Access*> orders;
  if (!find_orders(statement, load.lvalue, orders) || orders.empty()) return nullptr;
  const Access* order = *orders.begin();
  const auto is_same = [&](const Access* other) { return equal(other->lvalue, order->lvalue); };
  return order->is_affine && order->array->rank() == 1 && std::ranges::all_of(orders, is_same) ? order
                                                                                               : nullptr;
}

/// A plan outlives changes to vectors, so only an array of which it holds a copy anyway may be copied.
bool is_of_matrix(const Kernel& kernel, const Statement& statement, const Access& load) {
  if (!load.lvalue || load.writes || load.array->kind == ArrayKind::Inspected ||
      !is_arithmetic(load.lvalue->type))
    return false;
  const Expr spelt = spelt_out(statement, load.lvalue);
  return std::ranges::any_of(kernel.inspector->values,
                             [&](const Expr& value) { return array_text(value) == array_text(spelt); });
}

Array add_copy(Kernel& kernel, const Placement& place, const Access& load, const Access& order) {
  const Statement& statement = *place.statement;
  const Expr value = spelt_out(statement, load.lvalue);
  const Expr position = spelt_out(statement, order.lvalue)->operands[1];
  const Entries rows = Entries::of(kernel, place, entry_counters(statement, evaluate(value)));
  StepBuilder step(kernel, statement, "Copy " + load.text + " in the order of the rows.");
  const Array copy = step.array(identifier_from(load.array->name) + "_of_row", load.lvalue->type);
  const Variable end = make_variable("end", index_type());
  const Stmt fill = for_all_entries(kernel, rows, set(at(copy->root, position), value));
  step.then({declare(end, integer(0)),
             for_all_entries(kernel, rows, raise_to(reference(end), index_add(position, 1))),
             step.take(copy->root, reference(end))});
  step.then({fill});
  step.step().update = block({fill});
  step.step().copied = copy->root;
  step.inspector().values.push_back(value);
  return copy;
}

}  // namespace

Transformed pack_rows(Kernel kernel, const Selection& loop) {
  require_changeable(kernel, loop);
  if (!kernel.inspector) return {std::move(kernel)};
  const Kernel before = kernel;
  for (const int piece : loop) {
    const std::vector<Placement> places = placements_in(before, piece);
    auto place = places.begin();
    for_each_statement(find_loop(kernel, piece).body, [&](Statement& statement) {
      const Statement& old = *place->statement;
      SureLoads sure;
      sure.add(old);
      for (const Access& load : old.accesses) {
        const Access* order = is_of_matrix(before, old, load) ? order_behind(old, load) : nullptr;
        if (!order || !is_known_early(before, old, node_of(old, load)) ||
            !sure.cover(old, node_of(old, load)))
          continue;
        const Array copy = add_copy(kernel, *place, load, *order);
        replace_access(statement, &load - old.accesses.data(),
                       read_inspected(kernel, statement, copy, {order->cells.as_pw_multi_aff().at(0)}));
      }
      prune_accesses(statement);
      ++place;
    });
  }
  return {std::move(kernel)};
}

}  // namespace floe
