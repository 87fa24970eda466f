#include "codegen/lower/copies.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"

namespace floe::lower {
namespace {

Type map_extents(const Type& type, const ExprRewriter& rewriter) {
  if (!type->element || type->kind == TypeKind::Vector) return type;
  TypeNode node = *type;
  node.element = map_extents(type->element, rewriter);
  if (type->extent) node.extent = rewriter(type->extent);
  return std::make_shared<const TypeNode>(std::move(node));
}

bool initialises(const Stmt& stmt, const Stmt& declaration) {
  if (declaration->kind != StmtKind::Declare || declaration->value || stmt->kind != StmtKind::Expression)
    return false;
  const Expr& store = stmt->value;
  return store->kind == ExprKind::Assign && store->text == "=" && is_arithmetic(store->type) &&
         store->operands[0]->variable == declaration->variable &&
         !mentions(store->operands[1], declaration->variable);
}

}  // namespace

Variable variable_like(const Variable& variable, std::string name, Type type) {
  VariableNode node = *variable;
  node.name = std::move(name);
  node.type = std::move(type);
  return std::make_shared<const VariableNode>(std::move(node));
}

Variable make_constant(std::string name, const Type& type) {
  return make_variable(std::move(name), with_const(type, true));
}

Stmt copy_of(const Stmt& stmt, const ExprRewriter& rewriter, Substitution& renamed,
             const std::string& suffix) {
  const auto copy_expr = [&](const Expr& expr) { return substitute(rewriter(expr), renamed); };
  const Stmt scope = block({stmt});
  // In the order of the text, since an extent may name an earlier variable.
  visit_stmts(scope, [&](const Stmt& part) {
    if (part->kind != StmtKind::Declare) return;
    const Variable& old = part->variable;
    const bool is_outermost = std::ranges::find(scope->children, part) != scope->children.end();
    const std::string name = is_outermost ? old->name + suffix : old->name;
    renamed[old] = reference(variable_like(old, name, map_extents(old->type, copy_expr)));
  });
  const Stmt redeclared = rewrite_stmts(scope, [&](const Stmt& part) {
    if (part->kind != StmtKind::Declare) return part;
    return edited(part, [&](StmtNode& node) { node.variable = renamed.at(part->variable)->variable; });
  });
  return map_exprs(redeclared, copy_expr);
}

Stmt copy_of(const Stmt& stmt) {
  Substitution renamed;
  return copy_of(stmt, std::identity(), renamed);
}

Stmt copy_at(const Stmt& stmt, const Variable& counter, const Expr& value) {
  Substitution renamed;
  return copy_of(stmt, [&](const Expr& expr) { return substitute_index(expr, counter, value); }, renamed);
}

Stmt with_addresses_noted(const Stmt& code) {
  const Variables declared = declared_in(code);
  Substitution noted;
  visit_exprs(code, [&](const Expr& part) {
    const Variable variable =
        part->kind == ExprKind::Unary && part->text == "&" ? part->operands[0]->variable : nullptr;
    if (!declared.contains(variable) || variable->is_addressed || variable->type->kind == TypeKind::Array)
      return;
    VariableNode node = *variable;
    node.is_addressed = true;
    noted.emplace(variable, reference(std::make_shared<const VariableNode>(std::move(node))));
  });
  if (noted.empty()) return code;
  return rewrite_stmts(substitute(code, noted), [&](const Stmt& stmt) {
    if (!noted.contains(stmt->variable)) return stmt;
    return edited(stmt, [&](StmtNode& node) { node.variable = noted.at(stmt->variable)->variable; });
  });
}

Stmt join_initialisers(const Stmt& stmt) {
  return rewrite_stmts(stmt, [](const Stmt& part) {
    if (part->kind != StmtKind::Block) return part;
    std::vector<Stmt> joined;
    for (const Stmt& child : part->children) {
      if (joined.empty() || !initialises(child, joined.back())) {
        joined.push_back(child);
        continue;
      }
      joined.back() = edited(child, [&](StmtNode& node) {
        node.kind = StmtKind::Declare;
        node.variable = joined.back()->variable;
        node.value = child->value->operands[1];
      });
    }
    return block(joined);
  });
}

}  // namespace floe::lower
