#include "codegen/lower/lanes.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/values.h"

namespace floe::lower {
namespace {

Type cell_type(const Type& type) { return type->kind == TypeKind::Array ? cell_type(type->element) : type; }

Type with_vector_cells(const Type& type, int lanes) {
  if (type->kind == TypeKind::Array) return array_of(with_vector_cells(type->element, lanes), type->extent);
  return vector_of(type, lanes);
}

/// The variables that are used other than one cell at a time.
Variables addressed_in(const Stmt& body) {
  Variables addressed;
  const auto note_decay = [&](const Expr& expr) {
    if (expr && expr->type->kind == TypeKind::Array) addressed.insert(holder(expr));
  };
  visit_stmts(body, [&](const Stmt& part) { note_decay(part->value); });
  visit_exprs(body, [&](const Expr& part) {
    if (part->variable && part->variable->is_addressed) addressed.insert(part->variable);
    if (part->kind == ExprKind::Unary && part->text == "&") addressed.insert(holder(part->operands[0]));
    if (part->kind != ExprKind::Index) std::ranges::for_each(part->operands, note_decay);
  });
  return addressed;
}

/// Whether neighbouring subscripts of this type stay neighbours: a narrower or a 32-bit unsigned one may
/// wrap.
bool counts_exactly(const Type& type) {
  return is_integer(type) && (type->bytes == 8 || (type->bytes == 4 && type->is_signed));
}

}  // namespace

Lanes::Lanes(const Stmt& body, Strip strip, Variables contested)
    : body_(body),
      strip_(std::move(strip)),
      contested_(std::move(contested)),
      writes_(body),
      private_(declared_in(body)),
      addressed_(addressed_in(body)) {
  for (const Variable& variable : private_)
    if (addressed_.contains(variable)) varying_.insert(variable);
  for (std::size_t known = -1; known != varying_.size();) {
    known = varying_.size();
    find_varying(body);
  }
}

/// A variable is the same in all lanes if they all store the same values to it, together.
void Lanes::find_varying(const Stmt& stmt) {
  if (is_shared(stmt)) {
    for (const Stmt& child : stmt->children) find_varying(child);
    return;
  }
  const Expr& value = stmt->value;
  const auto is_uniform = [&](const Expr& expr) {
    return !expr || !(varies(expr) || has_side_effects(expr));
  };
  if (stmt->kind == StmtKind::Declare && is_uniform(value)) return;
  if (stmt->kind == StmtKind::Expression && is_store(value) && is_private(value->operands[0]) &&
      std::ranges::all_of(value->operands, is_uniform))
    return;
  for (const Variable& root : Writes(stmt).roots)
    if (private_.contains(root)) varying_.insert(root);
}

bool Lanes::varies(const Expr& expr) const {
  return mentions(expr, strip_.counter) || mentions_any(expr, varying_);
}

bool Lanes::holds_varying_data(const Expr& expr) const {
  return mentions_any(expr, varying_) ||
         contains(expr, [&](const Expr& part) { return is_load(part) && varies(part); });
}

bool Lanes::holds_gather(const Expr& expr) const {
  const auto is_data = [&](const Expr& operand) { return mentions_any(operand, varying_); };
  return contains(expr, [&](const Expr& part) {
    return is_load(part) && !whole(part) && std::ranges::any_of(part->operands, is_data);
  });
}

bool Lanes::is_private(const Expr& lvalue) const { return private_.contains(holder(lvalue)); }

bool Lanes::is_shared(const Stmt& stmt) const {
  switch (stmt->kind) {
    case StmtKind::Block:
      return !has_moving_pieces(stmt, strip_.counter) &&
             std::ranges::all_of(stmt->children, [&](const Stmt& child) { return can_widen(child); });
    case StmtKind::If:
      return !varies(stmt->condition) && !has_side_effects(stmt->condition) && !feeds_own_condition(stmt);
    case StmtKind::Range:
      return !varies(stmt->value) && !varies(stmt->limit);
    default:
      return false;
  }
}

bool Lanes::feeds_own_condition(const Stmt& choice) const {
  return contains_expr(choice, [&](const Expr& part) {
    if (part->callee && part->callee->effects == Effects::Unknown) return !writes_.spares(choice->condition);
    if (!is_store(part) || is_private(part->operands[0]) ||
        address_stride(part->operands[0]).value_or(0) != 0)
      return false;
    const Variable root = root_variable(part->operands[0]);
    return !root || mentions(choice->condition, root);
  });
}

bool Lanes::can_widen(const Stmt& declaration) const {
  if (declaration->kind != StmtKind::Declare) return true;
  const Type& type = declaration->variable->type;
  for (Type part = type; part; part = part->element)
    if (part->extent && varies(part->extent)) return false;
  // A brace list cannot be assigned to each lane in turn.
  return !declaration->value || is_arithmetic(type) || type->kind == TypeKind::Pointer;
}

std::optional<std::int64_t> Lanes::stride(const Expr& expr) const {
  if (!varies(expr)) return 0;
  if (expr->variable == strip_.counter) return std::abs(strip_.step);
  if (!counts_exactly(expr->type) || expr->operands.empty()) return std::nullopt;
  const auto left = stride(expr->operands.front());
  if (!left) return std::nullopt;
  if (is_conversion(expr)) return left;
  if (expr->kind == ExprKind::Unary && expr->text == "-") return -*left;
  if (expr->kind != ExprKind::Binary) return std::nullopt;
  const auto right = stride(expr->operands.back());
  if (!right) return std::nullopt;
  if (expr->text == "+") return *left + *right;
  if (expr->text == "-") return *left - *right;
  const Expr factor = unconverted(expr->operands[*left == 0 ? 0 : 1]);
  std::int32_t product = 0;
  if (expr->text != "*" || factor->kind != ExprKind::Integer ||
      __builtin_mul_overflow(*left + *right, factor->value, &product))
    return std::nullopt;
  return product;
}

std::optional<std::int64_t> Lanes::address_stride(const Expr& lvalue) const {
  if (!varies(lvalue)) return 0;
  if (lvalue->kind != ExprKind::Index || varies(lvalue->operands[0])) return std::nullopt;
  return stride(lvalue->operands[1]);
}

bool Lanes::may_read_around(const Expr& lvalue) const {
  // Stores through an alias would have made it unsteady.
  return !is_private(lvalue) && (contested_.empty() || (lvalue->facts.steady_loop != 0 &&
                                                        !contested_.contains(root_variable(lvalue))));
}

bool Lanes::may_read_between(const Expr& lvalue) const {
  if (is_private(lvalue)) return false;
  if (may_read_around(lvalue)) return true;
  // No other thread stores to the cells that these iterations touch themselves.
  const auto is_neighbour = [&](const Expr& cell) {
    if (cell->kind != ExprKind::Index || !equal(cell->operands[0], lvalue->operands[0])) return false;
    return std::abs(index_constant(index_subtract(cell->operands[1], lvalue->operands[1])).value_or(0)) == 1;
  };
  bool is_touched = false;
  visit_sure_parts(body_, [&](const Expr& part, Position) { is_touched = is_touched || is_neighbour(part); });
  return is_touched;
}

Variable Lanes::widen(const Variable& variable) {
  const bool is_vector = is_lane_type(cell_type(variable->type)) && !addressed_.contains(variable);
  const Type type = is_vector ? with_vector_cells(variable->type, count())
                              : array_of(with_const(variable->type, false), integer(count()));
  const Variable wide = variable_like(variable, variable->name, type);
  (is_vector ? vectors_ : lane_arrays_)[variable] = reference(wide);
  return wide;
}

Expr Lanes::scalar_view(const Variable& vector, const Type& type) {
  const Variable scalar = make_variable(vector->name, type);
  private_.insert(scalar);
  varying_.insert(scalar);
  vectors_[scalar] = reference(vector);
  return reference(scalar);
}

/// The same path into the variable's vectors.
Expr Lanes::in_vector(const Expr& lvalue) const {
  if (lvalue->variable) return vectors_.at(lvalue->variable);
  return subscript(in_vector(lvalue->operands[0]), lvalue->operands[1]);
}

Expr Lanes::whole(const Expr& lvalue) const {
  if (!vectors_.contains(holder(lvalue))) return nullptr;
  const Expr vector = in_vector(lvalue);
  return varies(vector) ? nullptr : vector;
}

Expr Lanes::pick_lane(const Expr& expr, const Expr& lane) const {
  const auto element = [&](const Expr& all) {
    return make_expr({.kind = ExprKind::Index, .type = expr->type, .operands = {all, lane}});
  };
  if (lane_arrays_.contains(expr->variable)) return element(lane_arrays_.at(expr->variable));
  if (vectors_.contains(holder(expr))) return element(pick_lane(in_vector(expr), lane));
  std::vector<Expr> operands = expr->operands;
  for (Expr& operand : operands) operand = pick_lane(operand, lane);
  return with_operands(expr, std::move(operands));
}

Expr Lanes::in_lane(const Expr& expr, const Expr& lane) const {
  const Expr lowest = strip_.at(reference(strip_.counter), strip_.step > 0 ? 0 : count() - 1);
  const Expr counter = index_add(lowest, index_multiply(lane, integer(std::abs(strip_.step))));
  return pick_lane(substitute_index(expr, strip_.counter, counter), lane);
}

Stmt Lanes::each_lane(const Stmt& stmt, const Expr& mask) const {
  const Variable counter = make_variable("lane", index_type());
  const Expr lane = reference(counter);
  // The statement's own variables are scalars again, whatever another copy of it made of them.
  Substitution renamed;
  Stmt body = copy_of(copy_of(stmt), [&](const Expr& expr) { return in_lane(expr, lane); }, renamed);
  if (mask) body = if_then(subscript(mask, lane), body);
  // A For, unlike a Range, is never jammed with its neighbour.
  const bool rises = strip_.step > 0;
  return make_stmt(
      {.kind = StmtKind::For,
       .value = make_expr(
           {.kind = ExprKind::Postfix, .type = lane->type, .text = rises ? "++" : "--", .operands = {lane}}),
       .condition = rises ? binary("<", lane, integer(count())) : binary(">=", lane, integer(0)),
       .init = declare(counter, integer(rises ? 0 : count() - 1)),
       .children = {block({body})}});
}

}  // namespace floe::lower
