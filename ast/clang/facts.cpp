#include "ast/clang/facts.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclOpenMP.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/AST/TypeLoc.h>

#include <cmath>

#include "ast/clang/library.h"

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;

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

const clang::Stmt* escaping_jump(const clang::Stmt* node, bool in_switch) {
  if (isa<clang::ContinueStmt>(node) || (isa<clang::BreakStmt>(node) && !in_switch)) return node;
  const clang::Stmt* loop_body = nullptr;
  if (const auto* loop = dyn_cast<clang::ForStmt>(node)) loop_body = loop->getBody();
  if (const auto* loop = dyn_cast<clang::WhileStmt>(node)) loop_body = loop->getBody();
  if (const auto* loop = dyn_cast<clang::DoStmt>(node)) loop_body = loop->getBody();
  const auto* choice = dyn_cast<clang::SwitchStmt>(node);
  for (const clang::Stmt* child : children_of(node)) {
    if (child == loop_body) continue;
    if (const auto* jump = escaping_jump(child, in_switch || (choice && child == choice->getBody())))
      return jump;
  }
  return nullptr;
}

const clang::Expr* decayed_array(const clang::Stmt* node) {
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(node);
  return cast && cast->getCastKind() == clang::CK_ArrayToPointerDecay ? cast->getSubExpr() : nullptr;
}

/// The whole object that an lvalue is a part of, as far as no pointer is followed.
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

/// What some code does with the value that one variable has before it.
struct Fate {
  bool is_read = false;
  bool is_killed = false;  ///< On every path that reaches the code's end.
  bool escapes = false;    ///< By a jump, without having been killed.

  [[nodiscard]] Fate then(Fate next) const {
    return is_killed ? *this : Fate{is_read || next.is_read, next.is_killed, escapes || next.escapes};
  }
  [[nodiscard]] Fate or_else(Fate other) const {
    return {is_read || other.is_read, is_killed && other.is_killed, escapes || other.escapes};
  }
};

class FateOf {
 public:
  explicit FateOf(const clang::VarDecl* variable) : variable_(variable) {}

  Fate operator()(const Statements& sequence) const {
    Fate fate;
    for (const clang::Stmt* statement : sequence) fate = fate.then((*this)(statement));
    return fate;
  }

  Fate operator()(const clang::Stmt* node) const {
    if (!node) return {};
    if (const auto* expr = dyn_cast<clang::Expr>(node)) return of_expr(expr->IgnoreParenImpCasts());
    if (isa<clang::CompoundStmt, clang::AttributedStmt>(node)) return (*this)(children_of(node));
    if (isa<clang::ReturnStmt>(node)) return of_opaque(node).then({.is_killed = true});
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(node)) {
      return of_opaque(node).then({.is_killed = llvm::is_contained(declarations->decls(), variable_)});
    }
    if (const auto* branch = dyn_cast<clang::IfStmt>(node)) {
      return (*this)(branch->getCond()).then((*this)(branch->getThen()).or_else((*this)(branch->getElse())));
    }
    if (const auto* loop = dyn_cast<clang::ForStmt>(node)) {
      return (*this)(loop->getInit()).then({is_read_by_a_trip(loop)});
    }
    if (isa<clang::WhileStmt, clang::DoStmt>(node)) return {is_read_by_a_trip(node)};
    if (const auto* pragma = dyn_cast<clang::OMPExecutableDirective>(node)) return {is_read_by(pragma)};
    return of_opaque(node);
  }

  /// A `continue` may skip any part of the body, so the parts are taken one by one.
  [[nodiscard]] bool is_read_by_a_trip(const clang::Stmt* loop) const {
    const auto* counted = dyn_cast<clang::ForStmt>(loop);
    return llvm::any_of(children_of(loop), [&](const clang::Stmt* part) {
      return !(counted && part == counted->getInit()) && (*this)(part).is_read;
    });
  }

 private:
  Fate of_opaque(const clang::Stmt* node) const {
    return {.is_read = names(node, variable_), .escapes = front::escaping_jump(node) != nullptr};
  }

  Fate of_expr(const clang::Expr* expr) const {
    const auto* op = dyn_cast<clang::BinaryOperator>(expr);
    if (op && op->isCommaOp()) return (*this)(op->getLHS()).then((*this)(op->getRHS()));
    if (!op || op->getOpcode() != clang::BO_Assign) return of_opaque(expr);
    if (named_variable(op->getLHS()->IgnoreParens()) != variable_) {
      return of_opaque(op->getLHS()).then((*this)(op->getRHS()));
    }
    return (*this)(op->getRHS()).then({.is_killed = true});
  }

  bool is_read_by(const clang::OMPExecutableDirective* pragma) const {
    for (const clang::OMPClause* clause : pragma->clauses()) {
      if (isa<clang::OMPPrivateClause>(clause)) continue;
      for (const clang::Stmt* operand : clause->children()) {
        if (names(operand, variable_)) return true;
      }
    }
    return pragma->hasAssociatedStmt() && (*this)(pragma->getRawStmt()).is_read;
  }

  const clang::VarDecl* variable_;
};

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

const clang::Stmt* escaping_jump(const clang::Stmt* root) { return escaping_jump(root, false); }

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

bool RegionFlow::is_changed_before(const clang::VarDecl* variable) const {
  return find_node(site_.function->getBody(), [&](const clang::Stmt* node) {
           const clang::Expr* target = stored_lvalue(node);
           if (!target || !unit_.is_before(target->getExprLoc(), unit_.at(site_.span.begin))) return false;
           while (const auto* member = dyn_cast<clang::MemberExpr>(target->IgnoreParenImpCasts()))
             target = member->getBase();
           return named_variable(target->IgnoreParenImpCasts()) == variable;
         }) != nullptr;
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

RegionFlow::RegionFlow(const Unit& unit, const VariableUses& uses, const RegionSite& site)
    : unit_(unit), uses_(uses), site_(site) {
  walk(site.function->getBody(), [&](const clang::Stmt* node) {
    if (const auto* jump = dyn_cast<clang::GotoStmt>(node)) {
      has_goto_ = true;
      jumps_backwards_ |= !unit.is_before(jump->getGotoLoc(), jump->getLabel()->getLocation());
    }
    jumps_backwards_ |= isa<clang::AddrLabelExpr>(node) || returns_twice(called_name(node));
  });
}

/// What follows the region, or the statement around it, in the enclosing statement at this level.
Statements RegionFlow::statements_after(std::size_t level) const {
  const bool is_innermost = level + 1 == site_.enclosing.size();
  const Statements siblings = children_of(site_.enclosing[level]);
  const auto place =
      llvm::find(siblings, is_innermost ? site_.statements.back() : site_.enclosing[level + 1]);
  return {place + 1, siblings.end()};
}

bool RegionFlow::is_named_after(const clang::VarDecl* variable) const {
  for (std::size_t level = 0; level < site_.enclosing.size(); level++) {
    for (const clang::Stmt* later : statements_after(level)) {
      if (names(later, variable)) return true;
    }
  }
  return false;
}

bool RegionFlow::is_live_after(const clang::VarDecl* variable) const {
  if (uses_.is_addressed(variable) || variable->getType().isVolatileQualified() || jumps_backwards_)
    return true;
  if (has_goto_ && is_named_after(variable)) return true;
  const FateOf fate_of(variable);
  for (std::size_t level = site_.enclosing.size(); level-- > 0;) {
    const clang::Stmt* around = site_.enclosing[level];
    if (isa<clang::CompoundStmt>(around)) {
      const Fate fate = fate_of(statements_after(level));
      if (fate.is_read) return true;
      if (fate.is_killed && !fate.escapes && !has_goto_) return false;
    } else if (isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(around)) {
      if (has_goto_ ? names(around, variable) : fate_of.is_read_by_a_trip(around)) return true;
    } else if (!isa<clang::IfStmt, clang::SwitchStmt, clang::SwitchCase, clang::LabelStmt>(around)) {
      if (names(around, variable)) return true;
    }
  }
  return false;
}

std::optional<std::int64_t> RegionFlow::value_on_entry(const clang::VarDecl* variable) const {
  const clang::SourceLocation start = unit_.at(site_.span.begin);
  if (!variable->isLocalVarDecl() || !unit_.is_before(variable->getLocation(), start)) return std::nullopt;
  if (!variable->getType()->isIntegerType() || variable->getType().isVolatileQualified()) return std::nullopt;
  if (uses_.is_addressed(variable)) return std::nullopt;
  if (uses_.is_stored(variable,
                      [&](auto store) { return jumps_backwards_ || unit_.is_before(store, start); })) {
    return std::nullopt;
  }
  for (const clang::Stmt* around : site_.enclosing) {
    // A pragma may give each thread a copy with another value.
    if (isa<clang::OMPExecutableDirective>(around)) return std::nullopt;
    if (is_loop(around) && VariableUses(around).may_change(variable)) return std::nullopt;
  }
  return constant_value(variable->getInit(), unit_.ast());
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
