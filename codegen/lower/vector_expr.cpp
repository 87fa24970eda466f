#include "codegen/lower/vector_expr.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/moves.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/tables.h"

namespace floe::lower {
namespace {

/// A list of more lanes than this is harder to read than a loop over them.
constexpr int kLongestList = 8;
constexpr int kWidestGather = 16;

bool is_negation(const Expr& expr) { return expr->kind == ExprKind::Unary && expr->text == "!"; }

bool has_lane_operands(const Expr& expr) {
  return std::ranges::all_of(expr->operands, [](const Expr& operand) { return is_lane_type(operand->type); });
}

Type promoted(const Type& type) {
  return type->kind != TypeKind::Floating && type->bytes < int_type()->bytes ? int_type() : type;
}

Type wrapping(const Type& type) { return integer_type(type->bytes, false); }

/// Sums and quotients of a few bytes, shorts and small constants cannot overflow an `int`, so it serves as
/// well as a `long`.
Expr as_small_sum(const Expr& index, int depth = 0) {
  constexpr int kDeepest = 8;
  if (index->kind == ExprKind::Integer)
    return std::abs(index->value) <= UINT16_MAX ? integer(index->value) : nullptr;
  if (index->type != index_type())
    return is_integer(index->type) && index->type->bytes <= 2 ? convert(int_type(), index) : nullptr;
  if (is_conversion(index)) return as_small_sum(index->operands[0], depth);
  if (index->kind != ExprKind::Binary ||
      std::string_view("+-/%").find(index->text) == std::string_view::npos || depth == kDeepest)
    return nullptr;
  const Expr left = as_small_sum(index->operands[0], depth + 1);
  const Expr right = as_small_sum(index->operands[1], depth + 1);
  return left && right ? binary(index->text, left, right) : nullptr;
}

}  // namespace

Type common_type(const Type& a, const Type& b) {
  const auto rank = [](const Type& type) {
    return std::tuple(type->kind == TypeKind::Floating, type->bytes, !type->is_signed);
  };
  return rank(promoted(a)) >= rank(promoted(b)) ? promoted(a) : promoted(b);
}

Expr as_assignment(const Expr& store) {
  if (store->kind == ExprKind::Assign) return store;
  const Expr& target = store->operands[0];
  return assign(store->text.substr(1) + "=", target,
                convert(common_type(target->type, int_type()), integer(1)));
}

Expr stored_value(const Expr& assignment) {
  const Expr& target = assignment->operands[0];
  const Expr& value = assignment->operands[1];
  const std::string op = assignment->text.substr(0, assignment->text.size() - 1);
  if (op.empty()) return convert(target->type, value);
  const bool is_shift = op == "<<" || op == ">>";
  const Type computed = common_type(target->type, is_shift ? int_type() : value->type);
  // A type object of its own keeps the program's arithmetic from passing for an index expression.
  return convert(target->type, make_expr({.kind = ExprKind::Binary,
                                          .type = with_const(computed, false),
                                          .text = op,
                                          .operands = {convert(computed, target), value}}));
}

Type VectorExprs::wide(const Type& element) const { return vector_of(element, lanes_.count()); }

bool VectorExprs::stays_scalar(const Expr& expr, const Expr& active) const {
  return !lanes_.varies(expr) && (!active || is_harmless(expr));
}

Expr VectorExprs::named(const std::string& name, const Expr& vector) {
  if (vector->variable) return vector;
  const Variable variable = make_constant(name, vector->type);
  prelude_.push_back(declare(variable, vector));
  return reference(variable);
}

Expr VectorExprs::precomputed(const std::string& name, const Expr& expr, const Expr& active) {
  return lanes_.scalar_view(named(name, vector(expr, active))->variable, expr->type);
}

Expr VectorExprs::narrowed(const Expr& active, const Expr& mask) {
  return named("active", active ? combine_masks("&", mask, active) : mask);
}

Expr VectorExprs::first_address(const Expr& lvalue) const {
  const Expr first = lanes_.in_lane(lvalue, integer(0));
  Expr row = first->operands[0];
  // The bounds sanitiser would check a sum with an array, but does not check one with a pointer.
  if (row->type->kind == TypeKind::Array) row = cast(pointer_to(row->type->element), row);
  return binary("+", row, first->operands[1]);
}

Expr VectorExprs::operand(const Expr& expr, const Type& type, const Expr& active) {
  return stays_scalar(expr, active) ? scalar_operand(type, expr) : vector_as(expr, type, active);
}

Expr VectorExprs::vector_as(const Expr& expr, const Type& type, const Expr& active) {
  return vector(convert(type, expr), active);
}

Expr VectorExprs::vector(const Expr& expr, const Expr& active) {
  if (stays_scalar(expr, active)) return splat(wide(expr->type), expr);
  if (const Expr whole = lanes_.whole(expr); whole && (!active || is_harmless(expr))) return whole;
  if (const auto stride = lanes_.stride(expr); stride.value_or(0) != 0 && (!active || is_harmless(expr)))
    return progression(expr, *stride);
  if (is_comparison(expr) || is_logical(expr) || is_negation(expr))
    return unary("-", converted(expr->type, mask(expr, active)));
  if (is_conversion(expr)) return conversion(expr, active);
  if (expr->kind == ExprKind::Index) return load(expr, active);
  if (expr->kind == ExprKind::Conditional) return choice(expr, active);
  if (expr->kind == ExprKind::Call) return call(expr, active);
  if (expr->kind == ExprKind::Unary && has_lane_operands(expr)) return prefix(expr, active);
  if (expr->kind == ExprKind::Binary && has_lane_operands(expr)) return infix(expr, active);
  return lane_by_lane(expr, active);
}

Expr VectorExprs::progression(const Expr& expr, std::int64_t stride) {
  std::vector<Expr> offsets;
  for (int lane = 0; lane < lanes_.count(); ++lane) offsets.push_back(integer(lane * stride));
  const Expr first = scalar_operand(expr->type, lanes_.in_lane(expr, integer(0)));
  return binary("+", vector_literal(wide(expr->type), offsets), first);
}

Expr VectorExprs::load(const Expr& lvalue, const Expr& active) {
  const Type type = wide(lvalue->type);
  const auto stride = lanes_.address_stride(lvalue);
  // A subscript computed under the mask has no meaning in the other lanes.
  const bool is_guarded = active && (!is_harmless(lvalue) || lanes_.holds_gather(lvalue));
  if (stride == 1 && is_guarded) {
    // Where an inspector has listed the subscripts, few vectors are without an active lane.
    const Expr& index = lvalue->operands[1];
    return masked_load(type, active, first_address(lvalue),
                       lvalue->operands[0]->variable && is_harmless(index) && contains(index, is_load));
  }
  if (!is_guarded && stride == 2 && lanes_.count() >= 4 && lanes_.may_read_between(lvalue))
    return every_other(type, lanes_.in_lane(lvalue, integer(0)));
  if (const Expr listed = is_guarded || stride ? nullptr : listed_gather(lvalue)) return listed;
  if (const Expr index = is_guarded || stride ? nullptr : table_index(lvalue))
    return (lanes_.may_read_around(lvalue) ? look_up : gather)(type, lvalue->operands[0],
                                                               vector(index, nullptr));
  if (is_guarded || (stride != 1 && stride != -1)) return lane_by_lane(lvalue, is_guarded ? active : nullptr);
  const Expr vector = vector_at(type, lanes_.in_lane(lvalue, integer(stride == 1 ? 0 : lanes_.count() - 1)));
  return stride == 1 ? vector : reversed(vector);
}

/// For `table[base + list[counter]]`, where the table is too large to be held in registers.
Expr VectorExprs::listed_gather(const Expr& lvalue) const {
  const Expr& table = lvalue->operands[0];
  if (table->type->kind != TypeKind::Pointer || table->type->extent || lanes_.varies(table) ||
      lanes_.count() > kWidestGather)
    return nullptr;
  Expr list;
  visit(lvalue->operands[1], [&](const Expr& part) {
    if (!list && part->kind == ExprKind::Index && lanes_.varies(part)) list = part;
  });
  if (!list || !is_lane_type(list->type) || !is_integer(list->type) || list->type->bytes > 4 ||
      lanes_.is_private(list) || lanes_.address_stride(list) != 1)
    return nullptr;
  const Expr base = index_subtract(lvalue->operands[1], list);
  if (lanes_.varies(base)) return nullptr;
  // An inspector's base is the least of its indices, so it points into the table.
  const bool is_zero = index_constant(base) == 0;
  if (!is_zero && !contains(base, [](const Expr& part) { return part->is_speculable; })) return nullptr;
  return gather_listed(wide(lvalue->type), is_zero ? table : binary("+", table, base),
                       lanes_.in_lane(list, integer(0)));
}

Expr VectorExprs::table_index(const Expr& lvalue) const {
  if (lanes_.varies(lvalue->operands[0]) || is_vector(lvalue->operands[0]) || lanes_.is_private(lvalue) ||
      lanes_.count() < 4 || lanes_.count() > kWidestGather)
    return nullptr;
  Expr index = lvalue->operands[1];
  while (is_conversion(index) && index->type == index_type()) index = index->operands[0];
  if (!lanes_.holds_varying_data(index) || !is_integer(index->type)) return nullptr;
  return same_type(promoted(index->type), int_type()) ? convert(int_type(), index) : as_small_sum(index);
}

Expr VectorExprs::conversion(const Expr& expr, const Expr& active) {
  const Expr& from = expr->operands[0];
  if (from->type->kind == TypeKind::Bool && is_conversion(from))
    return converted(expr->type, unary("-", mask(from, active)));
  if (!is_lane_type(from->type)) return lane_by_lane(expr, active);
  Expr value = vector(from, active);
  if (active && is_integer(expr->type) && !is_integer(from->type))
    value = select(active, value, splat(value->type, integer(0)));
  return converted(expr->type, value);
}

Expr VectorExprs::prefix(const Expr& expr, const Expr& active) {
  const Expr value = vector_as(expr->operands[0], expr->type, active);
  if (expr->text == "+") return value;
  if (!active || !may_overflow(expr)) return unary(expr->text, value);
  return converted(expr->type, unary("-", converted(wrapping(expr->type), value)));
}

Expr VectorExprs::infix(const Expr& expr, const Expr& active) {
  const std::string& op = expr->text;
  const Type& type = expr->type;
  if (op == ",") return vector(expr->operands[1], active);
  Expr left = operand(expr->operands[0], type, active);
  Expr right = operand(expr->operands[1], type, active);
  const auto as_vector = [&](const Expr& side) { return is_vector(side) ? side : splat(wide(type), side); };
  if (active && (is_risky_division(expr) || is_risky_shift(expr)))
    right = select(active, as_vector(right), splat(wide(type), integer(1)));
  if (!is_vector(right) || op == "<<" || op == ">>") left = as_vector(left);

  const Type computed = active && may_overflow(expr) ? wrapping(type) : type;
  const auto retyped = [&](const Expr& side) {
    return is_vector(side) ? converted(computed, side) : scalar_operand(computed, side);
  };
  return converted(type, make_expr({.kind = ExprKind::Binary,
                                    .type = wide(computed),
                                    .text = op,
                                    .operands = {retyped(left), retyped(right)}}));
}

Expr VectorExprs::mask(const Expr& expr, const Expr& active) {
  if (stays_scalar(expr, active)) return splat(wide(int_type()), conditional(expr, integer(-1), integer(0)));
  if (is_negation(expr)) return unary("~", mask(expr->operands[0], active));
  if (is_logical(expr)) return logical(expr, active);
  if (is_conversion(expr) && expr->type->kind == TypeKind::Bool) return mask(expr->operands[0], active);
  if (is_comparison(expr) && has_lane_operands(expr)) return comparison(expr, active);
  if (is_comparison(expr)) return compare("!=", lane_by_lane(expr, active), integer(0));
  if (is_lane_type(expr->type)) return compare("!=", vector(expr, active), integer(0));
  return compare("==", lane_by_lane(unary("!", expr), active), integer(0));
}

Expr VectorExprs::comparison(const Expr& expr, const Expr& active) {
  const Type type = common_type(expr->operands[0]->type, expr->operands[1]->type);
  const Expr left = operand(expr->operands[0], type, active);
  const Expr right = operand(expr->operands[1], type, active);
  return compare(expr->text, is_vector(left) || is_vector(right) ? left : splat(wide(type), left), right);
}

Expr VectorExprs::logical(const Expr& expr, const Expr& active) {
  const bool is_and = expr->text == "&&";
  Expr left = mask(expr->operands[0], active);
  Expr undecided = active;
  if (!is_harmless(expr->operands[1]) || lanes_.holds_gather(expr->operands[1])) {
    left = named("holds", left);
    undecided = narrowed(active, is_and ? left : unary("~", left));
  }
  return combine_masks(is_and ? "&" : "|", left, mask(expr->operands[1], undecided));
}

Expr VectorExprs::choice(const Expr& expr, const Expr& active) {
  if (stays_scalar(expr->operands[0], active)) return uniform_choice(expr, active);
  Expr holds = mask(expr->operands[0], active);
  const auto arm = [&](const Expr& value, bool is_then) {
    if (is_harmless(value) && !lanes_.holds_gather(value)) return vector_as(value, expr->type, nullptr);
    holds = named("holds", holds);
    return vector_as(value, expr->type, narrowed(active, is_then ? holds : unary("~", holds)));
  };
  const Expr then = arm(expr->operands[1], true);
  const Expr otherwise = arm(expr->operands[2], false);
  return select(holds, then, otherwise);
}

Expr VectorExprs::uniform_choice(const Expr& expr, const Expr& active) {
  std::vector<Stmt> then_steps;
  std::vector<Stmt> else_steps;
  const Expr then = VectorExprs(lanes_, then_steps).vector_as(expr->operands[1], expr->type, active);
  const Expr otherwise = VectorExprs(lanes_, else_steps).vector_as(expr->operands[2], expr->type, active);
  // gcc rejects a `?:` whose vector arms differ in nothing but their attributes.
  const Variable chosen = make_variable("chosen", wide(expr->type));
  then_steps.push_back(evaluate(assign("=", reference(chosen), then)));
  else_steps.push_back(evaluate(assign("=", reference(chosen), otherwise)));
  prelude_.push_back(declare(chosen));
  prelude_.push_back(if_then(expr->operands[0], block(then_steps), block(else_steps)));
  return reference(chosen);
}

Expr VectorExprs::call(const Expr& expr, const Expr& active) {
  const Callee& callee = *expr->callee;
  std::vector<Expr> arguments = expr->operands;
  if (callee.is_library && has_vector_math(callee.name)) {
    for (Expr& argument : arguments) argument = vector_as(argument, expr->type, active);
    return vector_math(callee.name, arguments);
  }
  if (!inlined(expr)) return lane_by_lane(expr, active);
  // The call evaluates each argument once and for sure, wherever the body mentions it.
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Variable& parameter = callee.parameters[k];
    if (is_lane_type(parameter->type) && (lanes_.varies(arguments[k]) || !is_harmless(arguments[k])))
      arguments[k] = precomputed(parameter->name, convert(parameter->type, arguments[k]), active);
  }
  return vector_as(inlined(with_operands(expr, arguments)), expr->type, active);
}

Expr VectorExprs::lane_by_lane(const Expr& expr, const Expr& active) {
  const Type type = wide(expr->type);
  const Expr scalar = is_conversion(expr) ? scalar_operand(expr->type, expr) : expr;
  if (!active && lanes_.count() <= kLongestList) {
    std::vector<Expr> elements;
    for (int lane = 0; lane < lanes_.count(); ++lane)
      elements.push_back(lanes_.in_lane(scalar, integer(lane)));
    return vector_literal(type, elements);
  }
  const Variable root = root_variable(expr);
  const Variable result = make_variable((root ? root->name : "value") + "_lanes", type);
  const Stmt fill = evaluate(assign("=", lanes_.scalar_view(result, expr->type), scalar));
  prelude_.push_back(declare(result, zero_initialiser(type)));
  prelude_.push_back(lanes_.each_lane(fill, active));
  return reference(result);
}

}  // namespace floe::lower
