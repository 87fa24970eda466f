#include "codegen/lower/vectorize.h"

#include <algorithm>

#include "ast/build.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/inheritance.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

/// A store whose operands have no effects of their own.
bool is_plain_store(const Expr& expr) {
  return is_store(expr) && !expr->type->is_volatile && std::ranges::none_of(expr->operands, has_side_effects);
}

Expr only_store(const Stmt& scope) {
  if (scope->children.size() != 1 || scope->children[0]->kind != StmtKind::Expression) return nullptr;
  const Expr& store = scope->children[0]->value;
  return is_plain_store(store) && is_lane_type(store->type) ? as_assignment(store) : nullptr;
}

/// An if and an else that assign the same lvalue, as one assignment; else null.
Expr as_selection(const Stmt& choice) {
  const Expr then = only_store(choice->children[0]);
  const Expr otherwise = only_store(choice->children[1]);
  if (!then || !otherwise || then->is_reorderable || !equal(then->operands[0], otherwise->operands[0]))
    return nullptr;
  const auto spelt = [](const Expr& store) { return scalar_operand(store->type, stored_value(store)); };
  return assign("=", then->operands[0],
                make_expr({.kind = ExprKind::Conditional,
                           .type = then->type,
                           .operands = {choice->condition, spelt(then), spelt(otherwise)}}));
}

/// Compilers warn of a vector that is filled a part at a time, unless it starts with a value.
Stmt initialise_partly_set(const Stmt& code) {
  Variables partly_set;
  visit_exprs(code, [&](const Expr& part) {
    if (!is_store(part)) return;
    const Expr& target = part->operands[0];
    const bool is_lane = target->kind == ExprKind::Index && is_vector(target->operands[0]);
    const bool is_merged =
        part->text == "=" && target->variable && mentions(part->operands[1], target->variable);
    if (is_lane || is_merged) partly_set.insert(root_variable(target));
  });
  return rewrite_stmts(code, [&](const Stmt& part) {
    if (part->kind != StmtKind::Declare || part->value || !partly_set.contains(part->variable) ||
        part->variable->type->kind != TypeKind::Vector)
      return part;
    return edited(part, [](StmtNode& node) { node.value = zero_initialiser(node.variable->type); });
  });
}

/// Throughout, `active` is the mask of the lanes that run a statement, as a variable, or null for all.
class Vectorizer {
 public:
  Vectorizer(const Stmt& body, const Strip& strip, const std::vector<Accumulator>& accumulators,
             const Variables& contested)
      : lanes_(body, strip, contested), is_triangle_(body), accumulators_(accumulators) {}

  Stmt statement(const Stmt& stmt, const Expr& active) {
    switch (stmt->kind) {
      case StmtKind::Block:
        return scope(stmt, active);
      case StmtKind::Declare:
        return declaration(stmt, active);
      case StmtKind::Expression:
        return expression(stmt, active);
      case StmtKind::If:
        return choice(stmt, active);
      case StmtKind::Range:
        return loop(stmt);
      default:
        return lanes_.each_lane(stmt, active);
    }
  }

 private:
  Stmt scope(const Stmt& stmt, const Expr& active) {
    if (!lanes_.is_shared(stmt)) return lanes_.each_lane(stmt, active);
    std::vector<Stmt> children;
    for (const Stmt& child : stmt->children) children.push_back(statement(child, active));
    return block(children);
  }

  Stmt loop(const Stmt& stmt) {
    if (lanes_.is_shared(stmt)) return shared_loop(stmt);
    if (!is_triangle_(stmt)) return lanes_.each_lane(stmt);
    const Triangle triangle = cut_triangle(stmt, lanes_.strip());
    const auto alone = [&](const Stmt& edge) { return edge ? lanes_.each_lane(edge) : nullptr; };
    return block({triangle.cuts, alone(triangle.before),
                  triangle.common ? shared_loop(triangle.common) : nullptr, alone(triangle.after)});
  }

  Stmt shared_loop(const Stmt& stmt) {
    const auto vectorized = [&](const Stmt& part) { return statement(part, nullptr); };
    return can_inherit(stmt, lanes_.strip()) && lanes_.is_shared(stmt->children[0])
               ? with_inherited_vectors(stmt, lanes_, vectorized)
               : with_children(stmt, {vectorized(stmt->children[0])});
  }

  Stmt declaration(const Stmt& stmt, const Expr& active) {
    const Variable& scalar = stmt->variable;
    if (!lanes_.varies(scalar)) return stmt;
    const Variable wide = lanes_.widen(scalar);
    if (!stmt->value) return edited(stmt, [&](StmtNode& node) { node.variable = wide; });
    if (wide->type->kind != TypeKind::Vector || has_side_effects(stmt->value))
      return block(
          {declare(wide), lanes_.each_lane(evaluate(assign("=", reference(scalar), stmt->value)), active)});
    std::vector<Stmt> steps;
    const Expr value = VectorExprs(lanes_, steps).vector(convert(scalar->type, stmt->value), active);
    steps.push_back(edited(stmt, [&](StmtNode& node) {
      node.variable = wide;
      node.value = value;
    }));
    return block(steps);
  }

  Stmt expression(const Stmt& stmt, const Expr& active) {
    const Expr& store = stmt->value;
    if (!is_plain_store(store)) return lanes_.each_lane(stmt, active);
    const Expr& target = store->operands[0];
    if (lanes_.is_private(target) && !lanes_.varies(target)) return stmt;
    if (!is_lane_type(target->type)) return lanes_.each_lane(stmt, active);

    std::vector<Stmt> steps;
    VectorExprs exprs(lanes_, steps);
    const auto restated = [&](const Expr& value) {
      return edited(stmt, [&](StmtNode& node) { node.value = value; });
    };
    const Accumulator* accumulator = accumulator_of(store, accumulators_);
    if (const Expr whole = accumulator ? accumulate(*accumulator, store, exprs, active)
                                       : vector_store(as_assignment(store), exprs, active))
      steps.push_back(restated(whole));
    else if (!active && lanes_.address_stride(target).value_or(0) != 0)
      steps.push_back(lanes_.each_lane(restated(
          assign("=", target, exprs.precomputed("stored", stored_value(as_assignment(store)), nullptr)))));
    else
      steps.push_back(lanes_.each_lane(restated(with_terms_precomputed(store, exprs, active)), active));
    return block(steps);
  }

  /// Null if the lanes must store one after another.
  Expr vector_store(const Expr& assignment, VectorExprs& exprs, const Expr& active) {
    const Expr& target = assignment->operands[0];
    const Expr value = stored_value(assignment);
    if (const Expr whole = lanes_.whole(target)) {
      if (!active) return store_all(whole, assignment, exprs);
      if (!target->variable) return nullptr;
      return assign("=", whole, select(active, exprs.vector(value, active), whole));
    }
    const auto stride = lanes_.address_stride(target);
    if (stride == 1 && active)
      return masked_store(active, exprs.first_address(target), exprs.vector(value, active));
    if (active || (stride != 1 && stride != -1)) return nullptr;
    const Expr lowest = lanes_.in_lane(target, integer(stride == 1 ? 0 : lanes_.count() - 1));
    const Expr cells = vector_at(vector_of(target->type, lanes_.count()), lowest);
    return stride == 1 ? store_all(cells, assignment, exprs)
                       : assign("=", cells, reversed(exprs.vector(value, nullptr)));
  }

  /// A compound assignment stays one if it computes in its target's type.
  static Expr store_all(const Expr& vector, const Expr& assignment, VectorExprs& exprs) {
    const Expr value = stored_value(assignment);
    if (assignment->text == "=" || value->kind != ExprKind::Binary)
      return assign("=", vector, exprs.vector(value, nullptr));
    return assign(assignment->text, vector,
                  exprs.operand(assignment->operands[1], assignment->type, nullptr));
  }

  /// Leaves to the lanes only the arithmetic that involves the target, in the order that the source has it.
  Expr with_terms_precomputed(const Expr& store, VectorExprs& exprs, const Expr& active) {
    const Variable root = root_variable(store->operands[0]);
    if (store->kind != ExprKind::Assign || !root) return store;
    const ExprRewriter split = [&](const Expr& part) {
      const Expr bare = unconverted(part);
      if (!lanes_.varies(part) || bare->variable || is_load(bare)) return part;
      if (!mentions(part, root))
        return is_lane_type(part->type) ? exprs.precomputed("term", part, active) : part;
      const bool is_strict = part->kind == ExprKind::Convert || part->kind == ExprKind::Cast ||
                             (part->kind == ExprKind::Binary && part->text != "&&" && part->text != "||");
      std::vector<Expr> operands = part->operands;
      if (is_strict) std::ranges::transform(operands, operands.begin(), split);
      return with_operands(part, operands);
    };
    return with_operands(store, {store->operands[0], split(store->operands[1])});
  }

  Stmt choice(const Stmt& stmt, const Expr& active) {
    const Expr& condition = stmt->condition;
    if (lanes_.is_shared(stmt) && (!active || is_harmless(condition)))
      return with_children(stmt,
                           {statement(stmt->children[0], active), statement(stmt->children[1], active)});
    if (has_side_effects(condition) || lanes_.feeds_own_condition(stmt))
      return lanes_.each_lane(stmt, active);
    if (active || lanes_.holds_varying_data(condition)) return choice_on_data(stmt, active);
    if (const Expr everywhere = lanes_.strip().throughout(condition)) return guarded(stmt, everywhere);
    // The branches of a guard on counters need not be in the order that lockstep was proved for.
    return stmt->children[1]->children.empty() ? choice_on_data(stmt, active) : lanes_.each_lane(stmt);
  }

  /// Only a strip that the edge of the guard's region runs through goes lane by lane.
  Stmt guarded(const Stmt& stmt, const Expr& everywhere) {
    Stmt rest = lanes_.each_lane(stmt);
    if (const Expr nowhere = lanes_.strip().nowhere(stmt->condition)) {
      const Stmt otherwise = statement(stmt->children[1], nullptr);
      rest = otherwise->children.empty() ? if_then(unary("!", nowhere), rest)
                                         : if_then(nowhere, otherwise, rest);
    }
    return if_then(everywhere, statement(stmt->children[0], nullptr), rest);
  }

  Stmt choice_on_data(const Stmt& stmt, const Expr& active) {
    if (const Expr selection = as_selection(stmt)) return expression(evaluate(selection), active);
    const bool fits_mask = !contains_stmt(stmt, [](const Stmt& part) { return part->kind > StmtKind::If; });
    if (active && !fits_mask) return lanes_.each_lane(stmt, active);
    std::vector<Stmt> steps;
    VectorExprs exprs(lanes_, steps);
    if (!fits_mask) {
      const Expr holds = exprs.named("holds", exprs.mask(stmt->condition, nullptr));
      steps.push_back(
          if_then(all_lanes(holds), statement(stmt->children[0], nullptr), lanes_.each_lane(stmt)));
      return block(steps);
    }
    if (stmt->children[1]->children.empty()) {
      const Expr inner = exprs.narrowed(active, exprs.mask(stmt->condition, active));
      return block({block(steps), statement(stmt->children[0], inner)});
    }
    // Both masks are fixed first, since a branch may change what the condition reads.
    const Expr holds = exprs.named("holds", exprs.mask(stmt->condition, active));
    const Expr then = exprs.narrowed(active, holds);
    const Expr otherwise = exprs.narrowed(active, unary("~", holds));
    return block({block(steps), statement(stmt->children[0], then), statement(stmt->children[1], otherwise)});
  }

  Lanes lanes_;
  TriangleTest is_triangle_;
  const std::vector<Accumulator>& accumulators_;
};

}  // namespace

Stmt vectorize(const Stmt& body, const Strip& strip, const std::vector<Accumulator>& accumulators,
               const Variables& contested) {
  return initialise_partly_set(Vectorizer(body, strip, accumulators, contested).statement(body, nullptr));
}

}  // namespace floe::lower
