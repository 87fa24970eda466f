#include "codegen/lower/reduction.h"

#include <algorithm>

#include "ast/build.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

bool is_extremum(Fold fold) { return fold >= Fold::Min; }

std::optional<Update> reorderable_update(const Expr& store) {
  return store->is_reorderable ? as_update(store) : std::nullopt;
}

/// Whether the lvalue is the same cell whenever the body names it.
bool stays_in_place(const Expr& lvalue, const Writes& writes, const Variables& moving) {
  if (mentions_any(lvalue, moving)) return false;
  return !contains(lvalue, [&](const Expr& part) {
    return part->kind == ExprKind::Index && !writes.spares(part->operands[1]);
  });
}

/// The counters and variables that the loop's iterations have for themselves, and the pointers it changes.
Variables moving_in(const Stmt& body, const Variable& counter) {
  Variables moving{counter};
  visit_stmts(body, [&](const Stmt& part) {
    if (part->variable) moving.insert(part->variable);
  });
  visit_exprs(body, [&](const Expr& part) {
    if (!is_store(part) || part->type->kind != TypeKind::Pointer) return;
    if (const Variable root = root_variable(part->operands[0])) moving.insert(root);
  });
  return moving;
}

Expr identity(const Accumulator& accumulator) {
  const Type& type = accumulator.vector->type;
  return splat(type, identity_of(accumulator.fold, type->element));
}

/// `vector = vector FOLD term`.
Expr fold_vector(Fold fold, const Expr& vector, const Expr& term) {
  static const std::map<Fold, std::string> kOperators{
      {Fold::Sum, "+="}, {Fold::Product, "*="}, {Fold::And, "&="}, {Fold::Or, "|="}, {Fold::Xor, "^="}};
  if (!is_extremum(fold)) return assign(kOperators.at(fold), vector, term);
  Expr is_better = compare(fold == Fold::Min || fold == Fold::NumberMin ? "<" : ">", term, vector);
  if (fold >= Fold::NumberMin) is_better = binary("|", is_better, compare("!=", vector, vector));
  return assign("=", vector, select(is_better, term, vector));
}

}  // namespace

std::vector<Accumulator> find_accumulators(const Stmt& body, const Strip& strip) {
  const Writes writes(body);
  const Variables moving = moving_in(body, strip.counter);
  std::vector<Accumulator> accumulators;
  visit_stmts(body, [&](const Stmt& part) {
    if (part->kind != StmtKind::Expression || accumulator_of(part->value, accumulators)) return;
    const auto update = reorderable_update(part->value);
    if (!update || !is_lane_type(update->target->type) || !stays_in_place(update->target, writes, moving))
      return;
    const auto& [fold, target, term] = *update;
    const bool is_sure = std::ranges::find(body->children, part) != body->children.end();
    if (!is_sure && !target->variable) return;
    const bool wraps = is_integer(target->type) && !is_extremum(fold);
    const Type element = wraps ? integer_type(target->type->bytes, false) : target->type;
    const Variable root = root_variable(target);
    const std::string name = (root ? root->name : "partial") + "_lanes";
    accumulators.push_back({fold, target, make_variable(name, vector_of(element, strip.width))});
  });
  return accumulators;
}

const Accumulator* accumulator_of(const Expr& store, const std::vector<Accumulator>& accumulators) {
  const auto update = reorderable_update(store);
  if (!update) return nullptr;
  const auto found = std::ranges::find_if(accumulators, [&](const Accumulator& accumulator) {
    return accumulator.fold == update->fold && equal(accumulator.target, update->target);
  });
  return found == accumulators.end() ? nullptr : &*found;
}

Expr accumulate(const Accumulator& accumulator, const Expr& store, VectorExprs& exprs, const Expr& active) {
  Expr term = converted(accumulator.vector->type->element, exprs.vector(as_update(store)->term, active));
  if (active) term = select(active, term, identity(accumulator));
  if (is_extremum(accumulator.fold)) term = exprs.named("term", term);
  return fold_vector(accumulator.fold, reference(accumulator.vector), term);
}

Stmt start_accumulator(const Accumulator& accumulator, const Variable& copy) {
  return declare(copy, identity(accumulator));
}

Stmt finish_accumulator(const Accumulator& accumulator, const std::vector<Variable>& copies) {
  const Expr total = reference(copies.front());
  std::vector<Stmt> steps;
  for (std::size_t k = 1; k < copies.size(); ++k)
    steps.push_back(evaluate(fold_vector(accumulator.fold, total, reference(copies[k]))));
  const Variable lane = make_variable("lane", index_type());
  const Expr fold = fold_into({accumulator.fold, accumulator.target, subscript(total, reference(lane))});
  steps.push_back(range(lane, integer(0), total->type->extent, 1, evaluate(fold)));
  return block(steps);
}

}  // namespace floe::lower
