#include "ast/clang/facts.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclOpenMP.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/AST/TypeLoc.h>

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;

const clang::Stmt* jump_out_of(const clang::Stmt* node, bool in_switch) {
  if (isa<clang::ContinueStmt>(node) || (isa<clang::BreakStmt>(node) && !in_switch)) return node;
  const clang::Stmt* loop_body = nullptr;
  if (const auto* loop = dyn_cast<clang::ForStmt>(node)) loop_body = loop->getBody();
  if (const auto* loop = dyn_cast<clang::WhileStmt>(node)) loop_body = loop->getBody();
  if (const auto* loop = dyn_cast<clang::DoStmt>(node)) loop_body = loop->getBody();
  const auto* choice = dyn_cast<clang::SwitchStmt>(node);
  for (const clang::Stmt* child : children_of(node)) {
    if (child == loop_body) continue;
    if (const auto* jump = jump_out_of(child, in_switch || (choice && child == choice->getBody())))
      return jump;
  }
  return nullptr;
}

}  // namespace

const clang::TypeSourceInfo* written_type(const clang::Decl* declaration) {
  if (const auto* value = dyn_cast<clang::DeclaratorDecl>(declaration)) return value->getTypeSourceInfo();
  if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(declaration)) return alias->getTypeSourceInfo();
  return nullptr;
}

const clang::TypeSourceInfo* written_type(const clang::Stmt* node) {
  if (const auto* cast = dyn_cast<clang::ExplicitCastExpr>(node)) return cast->getTypeInfoAsWritten();
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(node)) return literal->getTypeSourceInfo();
  if (const auto* argument = dyn_cast<clang::VAArgExpr>(node)) return argument->getWrittenTypeInfo();
  const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(node);
  return size && size->isArgumentType() ? size->getArgumentTypeInfo() : nullptr;
}

void add_type_exprs(const clang::TypeSourceInfo* type, Statements& exprs) {
  if (!type) return;
  for (clang::TypeLoc part = type->getTypeLoc(); part; part = part.getNextTypeLoc()) {
    if (const auto array = part.getAs<clang::ArrayTypeLoc>()) exprs.push_back(array.getSizeExpr());
    if (const auto of = part.getAs<clang::TypeOfExprTypeLoc>()) exprs.push_back(of.getUnderlyingExpr());
    if (const auto of = part.getAs<clang::TypeOfTypeLoc>()) add_type_exprs(of.getUnmodifiedTInfo(), exprs);
  }
}

void add_declared_exprs(const clang::Decl* declaration, Statements& exprs) {
  add_type_exprs(written_type(declaration), exprs);
  if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) exprs.push_back(variable->getInit());
  if (const auto* item = dyn_cast<clang::EnumConstantDecl>(declaration)) exprs.push_back(item->getInitExpr());
  if (const auto* tag = dyn_cast<clang::TagDecl>(declaration)) {
    for (const clang::Decl* member : tag->decls()) add_declared_exprs(member, exprs);
  }
}

const clang::Expr* decayed_array(const clang::Stmt* node) {
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(node);
  return cast && cast->getCastKind() == clang::CK_ArrayToPointerDecay ? cast->getSubExpr() : nullptr;
}

const clang::Expr* whole_object(const clang::Expr* lvalue) {
  lvalue = lvalue->IgnoreParens();
  const clang::Expr* whole = nullptr;
  if (const auto* member = dyn_cast<clang::MemberExpr>(lvalue)) {
    whole = member->isArrow() ? nullptr : member->getBase();
  } else if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(lvalue)) {
    const clang::Expr* base = element->getBase();
    whole = element->getLHS()->getType()->isVectorType() ? element->getLHS() : decayed_array(base);
  } else if (const auto* lanes = dyn_cast<clang::ExtVectorElementExpr>(lvalue)) {
    whole = lanes->isArrow() ? nullptr : lanes->getBase();
  } else if (const auto* part = dyn_cast<clang::UnaryOperator>(lvalue)) {
    if (part->getOpcode() == clang::UO_Real || part->getOpcode() == clang::UO_Imag)
      whole = part->getSubExpr();
  }
  return whole ? whole_object(whole) : lvalue;
}

const clang::Expr* stored_lvalue(const clang::Stmt* node) {
  if (const auto* op = dyn_cast<clang::BinaryOperator>(node))
    return op->isAssignmentOp() ? op->getLHS() : nullptr;
  const auto* op = dyn_cast<clang::UnaryOperator>(node);
  return op && op->isIncrementDecrementOp() ? op->getSubExpr() : nullptr;
}

const clang::Expr* loaded_lvalue(const clang::Stmt* node) {
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(node);
  return cast && cast->getCastKind() == clang::CK_LValueToRValue ? cast->getSubExpr() : nullptr;
}

bool is_constant_object(const clang::VarDecl* variable) {
  return variable->getType().isConstant(variable->getASTContext());
}

Statements children_of(const clang::Stmt* node) {
  Statements children;
  const auto* reference = dyn_cast<clang::DeclRefExpr>(node);
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(node)) {
    for (const clang::Decl* declaration : declarations->decls()) add_declared_exprs(declaration, children);
  } else if (const auto* pragma = dyn_cast<clang::OMPExecutableDirective>(node)) {
    for (const clang::OMPClause* clause : pragma->clauses()) llvm::append_range(children, clause->children());
    if (pragma->hasAssociatedStmt()) children.push_back(pragma->getRawStmt());
  } else if (reference && isa<clang::OMPCapturedExprDecl>(reference->getDecl())) {
    add_declared_exprs(reference->getDecl(), children);
  } else {
    add_type_exprs(written_type(node), children);
    llvm::append_range(children, node->children());
  }
  std::erase(children, nullptr);
  return children;
}

void walk(const clang::Stmt* root, llvm::function_ref<void(const clang::Stmt*)> visitor) {
  if (!root) return;
  visitor(root);
  for (const clang::Stmt* child : children_of(root)) walk(child, visitor);
}

const clang::Stmt* find_node(const clang::Stmt* root,
                             llvm::function_ref<bool(const clang::Stmt*)> predicate) {
  if (!root || predicate(root)) return root;
  for (const clang::Stmt* child : children_of(root)) {
    if (const clang::Stmt* found = find_node(child, predicate)) return found;
  }
  return nullptr;
}

const clang::VarDecl* named_variable(const clang::Stmt* node) {
  const auto* reference = dyn_cast<clang::DeclRefExpr>(node);
  const auto* variable = reference ? dyn_cast<clang::VarDecl>(reference->getDecl()) : nullptr;
  return variable ? variable->getCanonicalDecl() : nullptr;
}

bool names(const clang::Stmt* root, const clang::VarDecl* variable) {
  return find_node(root, [&](const clang::Stmt* node) { return named_variable(node) == variable; });
}

llvm::StringRef called_name(const clang::Stmt* node) {
  const auto* call = dyn_cast<clang::CallExpr>(node);
  return call && call->getDirectCallee() ? call->getDirectCallee()->getName() : "";
}

const clang::Stmt* escaping_jump(const clang::Stmt* root) { return jump_out_of(root, false); }

bool is_do_while_zero(const clang::Stmt* node) {
  const auto* loop = dyn_cast<clang::DoStmt>(node);
  if (!loop) return false;
  const clang::Expr* condition = loop->getCond()->IgnoreParenImpCasts();
  if (const auto* truth = dyn_cast<clang::CXXBoolLiteralExpr>(condition)) return !truth->getValue();
  const auto* number = dyn_cast<clang::IntegerLiteral>(condition);
  return number && number->getValue().isZero();
}

bool is_loop(const clang::Stmt* node) {
  return isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(node) && !is_do_while_zero(node);
}

std::optional<std::int64_t> constant_value(const clang::Expr* expr, const clang::ASTContext& ast) {
  clang::Expr::EvalResult result;
  if (!expr || !expr->getType()->isIntegerType() || !expr->EvaluateAsInt(result, ast)) return std::nullopt;
  return result.Val.getInt().tryExtValue();
}

VariableUses::VariableUses(const clang::ASTContext& whole_unit) {
  for (const clang::Decl* declaration : whole_unit.getTranslationUnitDecl()->decls()) {
    add(declaration->getBody());
    if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) add(variable->getInit());
    const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
    if (!function || !function->doesThisDeclarationHaveABody()) continue;
    Statements extents;
    for (const clang::Decl* parameter : function->parameters()) add_declared_exprs(parameter, extents);
    for (const clang::Stmt* extent : extents) add(extent);
  }
}

void VariableUses::add(const clang::Stmt* code) {
  std::set<const clang::Stmt*> indexed;
  walk(code, [&](const clang::Stmt* node) {
    if (const clang::Expr* target = stored_lvalue(node)) {
      stores_.emplace(named_variable(whole_object(target)), target->getExprLoc());
    } else if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(node)) {
      indexed.insert(element->getBase());
    } else if (const clang::Expr* array = decayed_array(node)) {
      if (!indexed.contains(node)) add_address(array);
    } else if (const auto* op = dyn_cast<clang::UnaryOperator>(node)) {
      if (op->getOpcode() == clang::UO_AddrOf) add_address(op->getSubExpr());
    } else if (const auto* assembly = dyn_cast<clang::AsmStmt>(node)) {
      for (const clang::Expr* output : assembly->outputs()) add_address(output);
    } else if (const auto* declarations = dyn_cast<clang::DeclStmt>(node)) {
      for (const clang::Decl* declaration : declarations->decls()) add_declaration(declaration);
    }
  });
}

void VariableUses::add_declaration(const clang::Decl* declaration) {
  const auto* variable = dyn_cast<clang::VarDecl>(declaration);
  if (!variable) return;
  declared_.insert(variable);
  if (variable->hasAttr<clang::CleanupAttr>()) addressed_.insert(variable);
}

void VariableUses::add_address(const clang::Expr* lvalue) {
  if (const clang::VarDecl* variable = named_variable(whole_object(lvalue))) addressed_.insert(variable);
}

bool VariableUses::is_addressed(const clang::VarDecl* variable) const {
  return addressed_.contains(variable);
}

bool VariableUses::may_change(const clang::VarDecl* variable) const {
  return !is_constant_object(variable) && (is_addressed(variable) || stores_.contains(variable));
}

bool VariableUses::is_stored(const clang::VarDecl* variable,
                             llvm::function_ref<bool(clang::SourceLocation)> where) const {
  const auto [first, last] = stores_.equal_range(variable);
  return std::any_of(first, last, [&](const auto& store) { return where(store.second); });
}

}  // namespace floe::front
