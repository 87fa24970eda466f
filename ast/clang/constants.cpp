#include "ast/clang/constants.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/TypeLoc.h>

#include <cmath>

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// Appends the numbers of an initialiser. False unless each is a finite constant that a double holds exactly.
bool add_entries(const clang::Expr* value, clang::QualType type, const clang::ASTContext& ast,
                 std::vector<double>& entries) {
  if (const clang::ConstantArrayType* array = ast.getAsConstantArrayType(type)) {
    const auto* list = llvm::dyn_cast_or_null<clang::InitListExpr>(value);
    if (value && !list && !isa<clang::ImplicitValueInitExpr>(value)) return false;
    for (unsigned k = 0; k < array->getZExtSize(); ++k)
      if (!add_entries(list && k < list->getNumInits() ? list->getInit(k) : nullptr, array->getElementType(),
                       ast, entries))
        return false;
    return true;
  }
  constexpr double kLargestInteger = 1 << 30;
  double& number = entries.emplace_back(0);
  if (!type->isRealType() || ast.getTypeSize(type) > 64) return false;
  if (!value || isa<clang::ImplicitValueInitExpr>(value)) return true;
  // One `#embed` stands for many entries.
  if (isa<clang::EmbedExpr>(value->IgnoreImpCasts())) return false;
  clang::Expr::EvalResult result;
  if (!value->EvaluateAsRValue(result, ast) || result.HasSideEffects) return false;
  if (result.Val.isInt()) {
    number = result.Val.getInt().roundToDouble(result.Val.getInt().isSigned());
    return std::abs(number) <= kLargestInteger;
  }
  if (result.Val.isFloat()) number = result.Val.getFloat().convertToDouble();
  return result.Val.isFloat() && std::isfinite(number);
}

/// Adds the expressions that decide a type's layout, through typedefs and members.
void add_layout_exprs(const clang::TypeSourceInfo* type, std::set<const void*>& visited, Statements& exprs) {
  if (!type || !visited.insert(type).second) return;
  add_type_exprs(type, exprs);
  for (clang::TypeLoc part = type->getTypeLoc(); part; part = part.getNextTypeLoc()) {
    if (const auto alias = part.getAs<clang::TypedefTypeLoc>()) {
      add_layout_exprs(written_type(alias.getDecl()), visited, exprs);
    } else if (const auto record = part.getAs<clang::RecordTypeLoc>()) {
      for (const auto* field : record.getDecl()->getDefinitionOrSelf()->fields())
        add_layout_exprs(written_type(field), visited, exprs);
    }
  }
}

/// Adds the expressions, written elsewhere, whose values the node's translation has as numbers.
void add_underlying_exprs(const clang::Stmt* node, std::set<const void*>& visited, Statements& exprs) {
  add_layout_exprs(written_type(node), visited, exprs);
  const auto* reference = dyn_cast<clang::DeclRefExpr>(node);
  if (!reference || !visited.insert(reference->getDecl()).second) return;
  if (const auto* variable = dyn_cast<clang::VarDecl>(reference->getDecl())) {
    add_layout_exprs(written_type(variable), visited, exprs);
    const clang::QualType type = variable->getType();
    if ((type.isConstQualified() && type->isIntegerType()) || !table_entries(variable).empty())
      exprs.push_back(variable->getAnyInitializer());
  } else if (const auto* list = dyn_cast<clang::EnumDecl>(reference->getDecl()->getDeclContext())) {
    add_declared_exprs(list, exprs);
  }
}

/// Whether the node names something that the start of a region at `place` cannot.
bool is_declared_after(const Unit& unit, const clang::Stmt* node, clang::SourceLocation place) {
  const auto* reference = dyn_cast<clang::DeclRefExpr>(node);
  return reference && !unit.is_before(reference->getDecl()->getCanonicalDecl()->getLocation(), place);
}

}  // namespace

std::vector<double> table_entries(const clang::VarDecl* variable) {
  constexpr std::uint64_t kMostEntries = 4096;
  const clang::ASTContext& ast = variable->getASTContext();
  const clang::VarDecl* definition = nullptr;
  const clang::Expr* list = variable->getAnyInitializer(definition);
  const clang::ConstantArrayType* array = list ? ast.getAsConstantArrayType(definition->getType()) : nullptr;
  std::vector<double> entries;
  const bool is_known = array && is_constant_object(definition) && !definition->isWeak() &&
                        !ast.getBaseElementType(array).isVolatileQualified() &&
                        ast.getConstantArrayElementCount(array) <= kMostEntries &&
                        add_entries(list, definition->getType(), ast, entries);
  return is_known ? entries : std::vector<double>();
}

std::vector<MacroConstant> macros_behind(const Unit& unit, Statements code, clang::SourceLocation place) {
  std::map<std::string, std::int64_t> values;
  const auto record = [&](const clang::Expr* expr) {
    for (const MacroUse& macro : unit.macros_covering(expr->getSourceRange())) {
      if (macro.is_function_like || macro.is_system || values.contains(macro.name)) continue;
      const auto value = constant_value(expr, unit.ast());
      if (!value || !unit.identifiers_behind(macro, place)) continue;
      if (find_node(expr, [&](const clang::Stmt* node) { return is_declared_after(unit, node, place); }))
        continue;
      values.emplace(macro.name, *value);
    }
  };
  std::set<const void*> visited;
  while (!code.empty()) {
    const clang::Stmt* root = code.back();
    code.pop_back();
    walk(root, [&](const clang::Stmt* node) {
      const auto* expr = dyn_cast<clang::Expr>(node);
      if (expr && !isa<clang::ImplicitCastExpr, clang::ConstantExpr>(expr)) record(expr);
      add_underlying_exprs(node, visited, code);
    });
  }
  std::vector<MacroConstant> macros;
  for (const auto& [name, value] : values) macros.push_back({name, value});
  return macros;
}

}  // namespace floe::front
