#include "codegen/lower/inheritance.h"

#include <algorithm>

#include "ast/index.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/moves.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/values.h"
#include "codegen/lower/vector_expr.h"

namespace floe::lower {
namespace {

/// A slot, and whether what it stores is meant or what it loads.
using Value = std::pair<int, bool>;

Value source_of(const Inheritance& inheritance) { return {inheritance.source, inheritance.is_stored}; }

int slot_of(const Expr& lvalue) { return lvalue->facts.inheritance.slot; }

Expr as_plain_assignment(const Expr& store) {
  return assign("=", store->operands[0], stored_value(as_assignment(store)));
}

class Inheritor {
 public:
  Inheritor(const Stmt& loop, Lanes& lanes) : loop_(loop), lanes_(lanes), exprs_(lanes, steps_) {
    visit_sure_parts(loop->children[0], [&](const Expr& part, Position position) {
      if (slot_of(part) != 0) lvalues_.emplace(Value(slot_of(part), position.is_place), part);
    });
  }

  Stmt translate(const std::function<Stmt(const Stmt&)>& vectorized) {
    for (const Stmt& stmt : loop_->children[0]->children) {
      const bool stores = stmt->kind == StmtKind::Expression && slot_of(stmt->value->operands[0]) != 0;
      const Expr value = with_loads_named(stores ? as_plain_assignment(stmt->value) : stmt->value, {});
      const Stmt named = edited(stmt, [&](StmtNode& node) { node.value = value; });
      const Stmt translated = stores ? scattered(named) : vectorized(named);
      steps_.push_back(translated);
    }
    for (const auto& [carried, source] : heirs_)
      steps_.push_back(evaluate(assign("=", carried, vectors_.at(source))));
    // Here, and not before the loop, the cells are sure to exist, and the loop can still be jammed.
    const Stmt start =
        fills_.empty() ? nullptr
                       : if_then(index_binary("==", reference(loop_->variable), loop_->value), block(fills_));
    return block({block(declarations_), with_children(loop_, {block({start, block(steps_)})})});
  }

 private:
  Expr with_loads_named(const Expr& expr, Position position) {
    if (slot_of(expr) == 0 || position.is_place || !position.is_sure)
      return map_operands(expr, position,
                          [&](const Expr& part, Position at) { return with_loads_named(part, at); });
    return lanes_.scalar_view(loaded(expr)->variable, expr->type);
  }

  Expr loaded(const Expr& load) {
    Expr& vector = vectors_[{slot_of(load), false}];
    if (vector) return vector;
    const bool inherits = lvalues_.contains(source_of(load->facts.inheritance));
    return vector = make_named(name_of(load), inherits ? inherited(load) : exprs_.vector(load, nullptr));
  }

  static std::string name_of(const Expr& lvalue) {
    return stem_of(lvalue) + "_" + std::to_string(slot_of(lvalue));
  }

  Expr make_named(const std::string& name, const Expr& vector) {
    steps_.push_back(declare(make_constant(name, vector->type), vector));
    return reference(steps_.back()->variable);
  }

  Expr inherited(const Expr& load) {
    const Inheritance& inheritance = load->facts.inheritance;
    const Expr source = inheritance.trips == 0 ? loaded(lvalues_.at(source_of(inheritance))) : carried(load);
    const int last = lanes_.count() - 1;
    const auto missing = [&](int lane) { return splat(source->type, lanes_.in_lane(load, integer(lane))); };
    if (inheritance.lanes == 0) return source;
    return inheritance.lanes > 0 ? shifted(source, missing(last), 1) : shifted(missing(0), source, last);
  }

  /// The variable that holds the last trip's source. The first trip fills it from the load's own cells.
  Expr carried(const Expr& load) {
    const int count = lanes_.count();
    const int shift = load->facts.inheritance.lanes;
    const Type type = vector_of(load->type, count);
    const Expr heir = reference(make_variable(name_of(load) + "_heir", type));
    declarations_.push_back(declare(heir->variable, zero_initialiser(type)));
    heirs_.emplace_back(heir, source_of(load->facts.inheritance));
    std::vector<Expr> first(count, integer(0));
    for (int lane = std::max(-shift, 0); lane < count - std::max(shift, 0); ++lane)
      first[lane + shift] = lanes_.in_lane(load, integer(lane));
    fills_.push_back(evaluate(assign("=", heir, vector_literal(type, first))));
    return heir;
  }

  Stmt scattered(const Stmt& stmt) {
    const Expr& target = stmt->value->operands[0];
    const Expr stored = make_named("stored", exprs_.vector(stmt->value->operands[1], nullptr));
    vectors_[{slot_of(target), true}] = stored;
    return lanes_.each_lane(edited(stmt, [&](StmtNode& node) {
      node.value = assign("=", target, lanes_.scalar_view(stored->variable, target->type));
    }));
  }

  Stmt loop_;
  Lanes& lanes_;
  std::vector<Stmt> declarations_;
  std::vector<Stmt> fills_;
  std::vector<Stmt> steps_;
  VectorExprs exprs_;
  std::map<Value, Expr> lvalues_;  ///< Those that every trip is sure to touch.
  std::map<Value, Expr> vectors_;
  std::vector<std::pair<Expr, Value>> heirs_;
};

}  // namespace

bool can_inherit(const Stmt& loop, const Strip& strip) {
  const Stmt& body = loop->children[0];
  const auto is_plain = [](const Stmt& stmt) {
    return is_simple(stmt) &&
           (stmt->kind == StmtKind::Declare || (is_store(stmt->value) && !stmt->value->is_reorderable));
  };
  if (std::abs(strip.step) != 1 || std::abs(loop->step) != 1 || loop->loop == 0 ||
      !std::ranges::all_of(body->children, is_plain))
    return false;
  // Copies from a jammed loop further out have the same slots, but other values.
  std::map<int, const Stmt*> owners;
  const auto is_unfit = [&](const Stmt& stmt) {
    return contains(stmt->value, [&](const Expr& part) {
      return slot_of(part) != 0 &&
             (!is_lane_type(part->type) || owners.emplace(slot_of(part), &stmt).first->second != &stmt);
    });
  };
  return std::ranges::none_of(body->children, is_unfit) && !owners.empty();
}

Stmt with_inherited_vectors(const Stmt& loop, Lanes& lanes,
                            const std::function<Stmt(const Stmt&)>& vectorized) {
  return Inheritor(loop, lanes).translate(vectorized);
}

}  // namespace floe::lower
