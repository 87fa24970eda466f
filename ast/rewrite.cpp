#include "ast/rewrite.h"

#include <algorithm>

#include "ast/build.h"

namespace floe {

void visit(const Expr& expr, const ExprVisitor& visitor) {
  if (!expr) return;
  visitor(expr);
  for (const Expr& operand : expr->operands) floe::visit(operand, visitor);
}

void visit_stmts(const Stmt& stmt, const std::function<void(const Stmt&)>& visitor) {
  if (!stmt) return;
  visitor(stmt);
  visit_stmts(stmt->init, visitor);
  for (const Stmt& child : stmt->children) visit_stmts(child, visitor);
}

void visit_exprs(const Stmt& stmt, const ExprVisitor& visitor) {
  visit_stmts(stmt, [&](const Stmt& part) {
    for (const Expr& expr : {part->condition, part->value, part->limit}) floe::visit(expr, visitor);
    if (part->kind != StmtKind::Declare) return;
    for (Type type = part->variable->type; type; type = type->element) floe::visit(type->extent, visitor);
  });
}

bool contains(const Expr& expr, const std::function<bool(const Expr&)>& predicate) {
  return expr && (predicate(expr) || std::ranges::any_of(expr->operands, [&](const Expr& operand) {
                    return contains(operand, predicate);
                  }));
}

bool contains_stmt(const Stmt& stmt, const std::function<bool(const Stmt&)>& predicate) {
  const auto inside = [&](const Stmt& part) { return contains_stmt(part, predicate); };
  return stmt && (predicate(stmt) || inside(stmt->init) || std::ranges::any_of(stmt->children, inside));
}

bool mentions(const Expr& expr, const Variable& variable) {
  return contains(expr, [&](const Expr& part) { return part->variable == variable; });
}

bool mentions(const Stmt& stmt, const Variable& variable) {
  bool found = false;
  visit_exprs(stmt, [&](const Expr& part) { found = found || part->variable == variable; });
  return found;
}

bool is_store(const Expr& expr) {
  return expr->kind == ExprKind::Assign || expr->kind == ExprKind::Postfix ||
         (expr->kind == ExprKind::Unary && (expr->text == "++" || expr->text == "--"));
}

bool has_side_effects(const Expr& expr) {
  return contains(expr, [](const Expr& part) {
    // Verbatim text may assign to any variable that it is given.
    const auto is_variable = [](const Expr& operand) { return operand->kind == ExprKind::Variable; };
    if (part->kind == ExprKind::Verbatim && part->location.file &&
        std::ranges::any_of(part->operands, is_variable))
      return true;
    return is_store(part) || part->type->is_volatile ||
           (part->callee && part->callee->effects >= Effects::Stream);
  });
}

bool equal(const Expr& a, const Expr& b) {
  if (a == b) return true;
  if (!a || !b || a->kind != b->kind || a->value != b->value || a->variable != b->variable) return false;
  if (a->kind != ExprKind::Integer && a->text != b->text) return false;
  if (a->kind == ExprKind::Call && a->callee->name != b->callee->name) return false;
  return same_type(a->type, b->type) && std::ranges::equal(a->operands, b->operands, equal);
}

Expr unconverted(Expr expr) {
  while (expr->kind == ExprKind::Convert) expr = expr->operands[0];
  return expr;
}

Variable root_variable(const Expr& expr) {
  switch (expr->kind) {
    case ExprKind::Variable:
      return expr->variable;
    case ExprKind::Index:
    case ExprKind::Member:
    case ExprKind::Unary:
    case ExprKind::Postfix:
    case ExprKind::Cast:
    case ExprKind::Convert:
      return root_variable(expr->operands[0]);
    case ExprKind::Binary:
      if (expr->text != "+" && expr->text != "-") return nullptr;
      for (const Expr& operand : expr->operands)
        if (operand->type->element) return root_variable(operand);
      return nullptr;
    default:
      return nullptr;
  }
}

Expr rewrite(const Expr& expr, const ExprRewriter& rewriter) {
  if (!expr) return expr;
  std::vector<Expr> operands = expr->operands;
  for (Expr& operand : operands) operand = rewrite(operand, rewriter);
  return rewriter(with_operands(expr, std::move(operands)));
}

Stmt rewrite_stmts(const Stmt& stmt, const std::function<Stmt(const Stmt&)>& rewriter) {
  if (!stmt) return stmt;
  std::vector<Stmt> children = stmt->children;
  for (Stmt& child : children) child = rewrite_stmts(child, rewriter);
  Stmt result = with_children(stmt, std::move(children));
  if (const Stmt init = rewrite_stmts(stmt->init, rewriter); init != stmt->init) {
    StmtNode node = *result;
    node.init = init;
    result = make_stmt(std::move(node));
  }
  return rewriter(result);
}

Stmt map_exprs(const Stmt& stmt, const ExprRewriter& rewriter) {
  return rewrite_stmts(stmt, [&](const Stmt& part) {
    if (!part->value && !part->condition && !part->limit) return part;
    StmtNode node = *part;
    for (Expr* expr : {&node.condition, &node.value, &node.limit})
      if (*expr) *expr = rewriter(*expr);
    const bool same =
        node.value == part->value && node.condition == part->condition && node.limit == part->limit;
    return same ? part : make_stmt(std::move(node));
  });
}

Expr substitute(const Expr& expr, const Substitution& values) {
  return rewrite(expr, [&](const Expr& part) {
    const auto found = values.find(part->variable);
    return found == values.end() ? part : found->second;
  });
}

Stmt substitute(const Stmt& stmt, const Substitution& values) {
  return map_exprs(stmt, [&](const Expr& expr) { return substitute(expr, values); });
}

Expr inlined(const Expr& call) {
  const Callee& callee = *call->callee;
  if (!callee.body || callee.parameters.size() != call->operands.size()) return nullptr;
  const auto spelt = [](const Type& type, const Expr& value) {
    return is_arithmetic(type) ? cast_to(type, value) : value;
  };
  Substitution arguments;
  for (std::size_t k = 0; k < call->operands.size(); ++k) {
    const Expr& argument = call->operands[k];
    const Type& type = callee.parameters[k]->type;
    if (has_side_effects(argument)) return nullptr;
    if (type->kind == TypeKind::Pointer &&
        !(argument->type->element && same_type(type->element, argument->type->element)))
      return nullptr;
    arguments[callee.parameters[k]] = spelt(type, argument);
  }
  return substitute(spelt(call->type, callee.body), arguments);
}

}  // namespace floe
