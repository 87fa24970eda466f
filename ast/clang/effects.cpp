#include "ast/clang/effects.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/StmtOpenMP.h>

#include "ast/clang/library.h"

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;

std::optional<Effects> library_effects(const clang::FunctionDecl* function) {
  llvm::StringRef name = function->getName();
  const bool is_type_generic = name.consume_front(kTypeGenericPrefix);
  if (!is_type_generic && (!function->isExternallyVisible() || function->hasBody())) return std::nullopt;
  if (is_stream_function(name)) return Effects::Stream;
  const auto is_number = [](const clang::ParmVarDecl* parameter) {
    return parameter->getType()->isArithmeticType();
  };
  const bool is_numeric =
      function->getReturnType()->isArithmeticType() && llvm::all_of(function->parameters(), is_number);
  return is_numeric && is_math_function(name) ? std::optional(Effects::None) : std::nullopt;
}

/// Joins the effects of some code and of every function that it can reach. Each is visited once, which
/// also settles recursion.
class EffectSearch {
 public:
  void add_function(const clang::FunctionDecl* function) {
    function = function->getMostRecentDecl();
    if (!visited_.insert(function).second) return;
    if (const auto effects = library_effects(function)) return add(*effects);
    if (function->hasAttr<clang::ConstAttr>()) return;
    const clang::FunctionDecl* definition = visible_definition(function);
    if (function->hasAttr<clang::PureAttr>()) return add(Effects::Reads);
    if (!definition) return add(Effects::Unknown);
    Statements code = {definition->getBody()};
    for (const clang::Decl* parameter : definition->parameters()) add_declared_exprs(parameter, code);
    for (const clang::Stmt* part : code) walk(part, [&](const clang::Stmt* node) { add_in_function(node); });
  }

  void add_construct(const clang::Stmt* construct) {
    const VariableUses uses(construct);
    const auto is_by_name = [&](const clang::Expr* lvalue) {
      const clang::VarDecl* variable = named_variable(whole_object(lvalue));
      return variable && (uses.declares(variable) || !find_node(lvalue, decayed_array));
    };
    walk(construct, [&](const clang::Stmt* node) { add_node(node, is_by_name); });
  }

  [[nodiscard]] Effects result() const {
    // Stream covers only what is read through arguments, so together with other reads it is not enough.
    if (found_.size() > 1) return Effects::Unknown;
    return found_.empty() ? Effects::None : *found_.begin();
  }

 private:
  void add(Effects effects) {
    if (effects != Effects::None) found_.insert(effects);
  }

  void add_in_function(const clang::Stmt* node) {
    const auto is_own = [](const clang::VarDecl* variable) {
      return variable->hasLocalStorage() || is_constant_object(variable);
    };
    const clang::VarDecl* named = named_variable(node);
    if (named && is_standard_stream(named->getName())) return add(Effects::Stream);
    if (named && !is_own(named)) add(Effects::Reads);
    const clang::Expr* loaded = loaded_lvalue(node);
    add_node(node, [&](const clang::Expr* lvalue) {
      const clang::VarDecl* variable = named_variable(whole_object(lvalue));
      return variable && (loaded || is_own(variable));
    });
  }

  void add_node(const clang::Stmt* node, llvm::function_ref<bool(const clang::Expr*)> is_accounted_for) {
    const clang::Expr* stored = stored_lvalue(node);
    if (const clang::Expr* lvalue = stored ? stored : loaded_lvalue(node)) {
      if (lvalue->getType().isVolatileQualified() || lvalue->getType()->isAtomicType()) add(Effects::Unknown);
      const bool is_literal = isa<clang::StringLiteral, clang::CompoundLiteralExpr>(whole_object(lvalue));
      if (!is_literal && !is_accounted_for(lvalue)) add(stored ? Effects::Unknown : Effects::Reads);
    } else if (const auto* call = dyn_cast<clang::CallExpr>(node)) {
      if (!call->getDirectCallee() || may_store_count(call)) return add(Effects::Unknown);
      add_function(call->getDirectCallee());
    } else if (const auto* declarations = dyn_cast<clang::DeclStmt>(node)) {
      for (const clang::Decl* declaration : declarations->decls()) {
        if (declaration->hasAttr<clang::CleanupAttr>()) add(Effects::Unknown);
      }
    } else if (isa<clang::AsmStmt, clang::AtomicExpr, clang::VAArgExpr, clang::OMPExecutableDirective>(
                   node)) {
      add(Effects::Unknown);
    }
  }

  std::set<const clang::FunctionDecl*> visited_;
  std::set<Effects> found_;
};

}  // namespace

bool is_library_function(const clang::FunctionDecl* function) {
  // A type-generic function's name does not tell its precision, as a library function's does.
  if (function->hasBody() || function->getName().starts_with(kTypeGenericPrefix)) return false;
  return library_effects(function) || function->getBuiltinID() != 0;
}

const clang::FunctionDecl* visible_definition(const clang::FunctionDecl* function) {
  const clang::FunctionDecl* definition = nullptr;
  return function->getBody(definition) && !function->getMostRecentDecl()->isWeak() ? definition : nullptr;
}

Effects effects_of_function(const clang::FunctionDecl* function) {
  EffectSearch search;
  search.add_function(function);
  return search.result();
}

Effects effects_of_construct(const clang::Stmt* construct) {
  EffectSearch search;
  search.add_construct(construct);
  return search.result();
}

bool may_store_count(const clang::CallExpr* call) {
  const clang::FunctionDecl* function = call->getDirectCallee();
  if (!function || !function->getName().contains("printf")) return false;
  const auto is_counter = [](const clang::Expr* argument) {
    const clang::QualType target = argument->getType()->getPointeeType();
    return !target.isNull() && target->isIntegerType() && !target.isConstQualified() &&
           !target->isSpecificBuiltinType(clang::BuiltinType::Char_S) &&
           !target->isSpecificBuiltinType(clang::BuiltinType::Char_U);
  };
  return llvm::any_of(call->arguments(), is_counter);
}

}  // namespace floe::front
