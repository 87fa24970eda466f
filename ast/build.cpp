#include "ast/build.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

namespace floe {
namespace {

Type make_type(TypeNode node) { return std::make_shared<const TypeNode>(std::move(node)); }

bool gives_truth_value(const std::string& op) {
  static const std::set<std::string> kOperators{"<", "<=", ">", ">=", "==", "!=", "&&", "||", "!"};
  return kOperators.contains(op);
}

}  // namespace

Type void_type() {
  static const Type kType = make_type({.kind = TypeKind::Void, .name = "void"});
  return kType;
}

Type int_type() {
  static const Type kType = integer_type(4, true);
  return kType;
}

Type index_type() {
  static const Type kType = integer_type(8, true);
  return kType;
}

Type integer_type(std::int64_t bytes, bool is_signed) {
  static const std::vector<std::string> kNames{"char", "short", "int", "long"};
  const char* sign = !is_signed ? "unsigned " : bytes == 1 ? "signed " : "";
  const std::string name = sign + kNames.at(std::countr_zero(static_cast<std::uint64_t>(bytes)));
  return make_type({.kind = TypeKind::Integer, .name = name, .bytes = bytes, .is_signed = is_signed});
}

Type pointer_to(Type element) {
  return make_type({.kind = TypeKind::Pointer, .bytes = 8, .element = std::move(element)});
}

Type array_of(Type element, Expr extent) {
  std::int64_t bytes = 0;
  if (extent->kind != ExprKind::Integer || __builtin_mul_overflow(element->bytes, extent->value, &bytes))
    bytes = 0;
  return make_type(
      {.kind = TypeKind::Array, .bytes = bytes, .element = std::move(element), .extent = std::move(extent)});
}

Type with_const(const Type& type, bool is_const) {
  TypeNode node = *type;
  node.is_const = is_const;
  if (node.kind == TypeKind::Array) node.element = with_const(node.element, is_const);
  return make_type(std::move(node));
}

bool is_integer(const Type& type) { return type->kind == TypeKind::Integer; }

bool is_arithmetic(const Type& type) {
  return is_integer(type) || type->kind == TypeKind::Bool || type->kind == TypeKind::Floating;
}

bool same_type(const Type& a, const Type& b) {
  if (a->kind != b->kind || a->bytes != b->bytes) return false;
  if (is_arithmetic(a)) return !is_integer(a) || a->is_signed == b->is_signed;
  return a->element && b->element ? same_type(a->element, b->element) : a->name == b->name;
}

bool is_bit_field(const Expr& expr) {
  return expr->kind == ExprKind::Member &&
         std::ranges::none_of(expr->operands[0]->type->fields, [&](const Field& field) {
           return field.name == expr->text && !field.is_bit_field;
         });
}

bool is_comparison(const Expr& expr) {
  static const std::set<std::string> kOperators{"<", "<=", ">", ">=", "==", "!="};
  return expr->kind == ExprKind::Binary && kOperators.contains(expr->text);
}

bool is_binary(const Expr& expr, std::initializer_list<std::string_view> operators) {
  return expr->kind == ExprKind::Binary && std::ranges::contains(operators, expr->text);
}

bool is_logical(const Expr& expr) { return is_binary(expr, {"&&", "||"}); }

bool may_skip_operands(const Expr& expr) {
  return expr->kind == ExprKind::Conditional || expr->kind == ExprKind::Verbatim || is_logical(expr);
}

bool is_conversion(const Expr& expr) {
  return expr->kind == ExprKind::Cast || expr->kind == ExprKind::Convert;
}

Variable make_variable(std::string name, Type type) {
  return std::make_shared<const VariableNode>(VariableNode{std::move(name), std::move(type)});
}

Expr make_expr(ExprNode node) { return std::make_shared<const ExprNode>(std::move(node)); }

Expr integer(std::int64_t value) {
  return make_expr({.type = std::in_range<int>(value) ? int_type() : index_type(), .value = value});
}

Expr constant(std::string text, Type type) {
  return make_expr({.kind = ExprKind::Constant, .type = std::move(type), .text = std::move(text)});
}

Expr reference(const Variable& variable) {
  return make_expr({.kind = ExprKind::Variable, .type = variable->type, .variable = variable});
}

Expr unary(std::string op, Expr operand) {
  Type type = op == "!" ? int_type() : op == "&" ? pointer_to(operand->type) : operand->type;
  if (op == "*") type = type->element;
  return make_expr(
      {.kind = ExprKind::Unary, .type = type, .text = std::move(op), .operands = {std::move(operand)}});
}

Expr binary(std::string op, Expr left, Expr right) {
  const Type type = gives_truth_value(op) ? int_type() : left->type;
  return make_expr({.kind = ExprKind::Binary,
                    .type = type,
                    .text = std::move(op),
                    .operands = {std::move(left), std::move(right)}});
}

Expr assign(std::string op, Expr target, Expr value) {
  const Type type = target->type;
  return make_expr({.kind = ExprKind::Assign,
                    .type = type,
                    .text = std::move(op),
                    .operands = {std::move(target), std::move(value)}});
}

Expr conditional(Expr condition, Expr then, Expr otherwise) {
  const Type type = then->type;
  return make_expr({.kind = ExprKind::Conditional,
                    .type = type,
                    .operands = {std::move(condition), std::move(then), std::move(otherwise)}});
}

Expr cast(Type type, Expr operand) {
  if (is_arithmetic(type) && same_type(type, operand->type)) return operand;
  return make_expr({.kind = ExprKind::Cast, .type = std::move(type), .operands = {std::move(operand)}});
}

Expr cast_to(const Type& type, const Expr& value) {
  const bool is_implied = value->kind == ExprKind::Convert;
  return cast(with_const(type, false),
              is_implied
                  ? make_expr({.kind = ExprKind::Cast, .type = value->type, .operands = value->operands})
                  : value);
}

Expr convert(Type type, Expr operand) {
  if (same_type(type, operand->type)) return operand;
  return make_expr({.kind = ExprKind::Convert, .type = std::move(type), .operands = {std::move(operand)}});
}

Expr subscript(Expr base, Expr index) {
  const Type type = base->type->element;
  return make_expr({.kind = ExprKind::Index, .type = type, .operands = {std::move(base), std::move(index)}});
}

Expr call_helper(const std::shared_ptr<const Helper>& helper, Type type, std::vector<Expr> arguments,
                 Effects effects) {
  return make_expr({.kind = ExprKind::Call,
                    .type = std::move(type),
                    .callee = std::make_shared<const Callee>(
                        Callee{.name = helper->name, .effects = effects, .helper = helper}),
                    .operands = std::move(arguments)});
}

Expr verbatim(std::string text, Type type, std::vector<Expr> operands) {
  static const auto kHarmless = std::make_shared<const Callee>(Callee{.name = "", .effects = Effects::None});
  return make_expr({.kind = ExprKind::Verbatim,
                    .type = std::move(type),
                    .text = std::move(text),
                    .callee = kHarmless,
                    .operands = std::move(operands)});
}

Expr with_operands(const Expr& expr, std::vector<Expr> operands) {
  if (operands == expr->operands) return expr;
  ExprNode node = *expr;
  node.operands = std::move(operands);
  return make_expr(std::move(node));
}

Stmt make_stmt(StmtNode node) { return std::make_shared<const StmtNode>(std::move(node)); }

Stmt evaluate(Expr value) {
  const Location location = value->location;
  return make_stmt({.kind = StmtKind::Expression, .value = std::move(value), .location = location});
}

Stmt declare(Variable variable, Expr value) {
  return make_stmt({.kind = StmtKind::Declare, .variable = std::move(variable), .value = std::move(value)});
}

Stmt block(const std::vector<Stmt>& children) {
  std::vector<Stmt> flat;
  for (const Stmt& child : children) {
    if (child && child->kind == StmtKind::Block) {
      const Stmt inner = block(child->children);
      flat.append_range(inner->children);
    } else if (child) {
      flat.push_back(child);
    }
  }
  return make_stmt({.kind = StmtKind::Block, .children = std::move(flat)});
}

Stmt if_then(Expr condition, const Stmt& then, const Stmt& otherwise) {
  return make_stmt({.kind = StmtKind::If,
                    .condition = std::move(condition),
                    .children = {block({then}), block({otherwise})}});
}

Stmt range(Variable counter, Expr first, Expr limit, std::int64_t step, const Stmt& body) {
  return make_stmt({.kind = StmtKind::Range,
                    .variable = std::move(counter),
                    .value = std::move(first),
                    .limit = std::move(limit),
                    .step = step,
                    .children = {block({body})}});
}

Stmt section(Role role, const Stmt& body) {
  return make_stmt({.kind = StmtKind::Section, .children = {block({body})}, .role = role});
}

Stmt directive(std::string text, const Stmt& body) {
  return make_stmt({.kind = StmtKind::Directive,
                    .children = body ? std::vector{body} : std::vector<Stmt>{},
                    .text = std::move(text)});
}

Stmt with_children(const Stmt& stmt, std::vector<Stmt> children) {
  if (children == stmt->children) return stmt;
  if (stmt->kind == StmtKind::Block) return block(children);
  StmtNode node = *stmt;
  node.children = std::move(children);
  if (node.kind != StmtKind::Directive)
    for (Stmt& child : node.children) child = block({child});
  return make_stmt(std::move(node));
}

}  // namespace floe
