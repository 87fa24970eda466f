#include "ast/clang/flow.h"

#include "ast/clang/effects.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/StmtOpenMP.h>

#include "ast/clang/library.h"

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;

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

}  // namespace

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

bool RegionFlow::is_changed_before(const clang::VarDecl* variable) const {
  return find_node(site_.function->getBody(), [&](const clang::Stmt* node) {
           const clang::Expr* target = stored_lvalue(node);
           if (!target || !unit_.is_before(target->getExprLoc(), unit_.at(site_.span.begin))) return false;
           while (const auto* member = dyn_cast<clang::MemberExpr>(target->IgnoreParenImpCasts()))
             target = member->getBase();
           return named_variable(target->IgnoreParenImpCasts()) == variable;
         }) != nullptr;
}

bool RegionFlow::is_stored_through_outside(const clang::VarDecl* variable) const {
  // A local pointer may lead anywhere, unless it holds what the C library has allocated.
  const auto may_lead_to_it = [&](const clang::Stmt* node) {
    const clang::VarDecl* named = named_variable(node);
    if (!named || named == variable) return named != nullptr;
    if (named->getType()->isArithmeticType() || named->getType()->isArrayType()) return false;
    const auto* call =
        named->getInit() ? dyn_cast<clang::CallExpr>(named->getInit()->IgnoreParenCasts()) : nullptr;
    const bool is_fresh =
        call && called_name(call).ends_with("alloc") && is_library_function(call->getDirectCallee());
    return uses_.may_change(named) || (named->isLocalVarDecl() && !is_fresh);
  };
  const auto starts_from_it = [&](const clang::Expr* expr) {
    while (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(expr->IgnoreParenImpCasts()))
      expr = element->getBase();
    return find_node(expr, may_lead_to_it) != nullptr;
  };
  const auto is_lent = [&](const clang::Expr* argument) {
    const clang::QualType type = argument->getType();
    return type->isPointerType() && !type->getPointeeType().isConstQualified() && starts_from_it(argument);
  };
  const auto may_store = [&](const clang::CallExpr* call) {
    const clang::FunctionDecl* callee = call->getDirectCallee();
    if (callee && effects_of_function(callee) != Effects::Unknown) return false;
    return !callee || !(is_library_function(callee) || callee->isNoReturn()) ||
           llvm::any_of(call->arguments(), is_lent);
  };
  return find_node(site_.function->getBody(), [&](const clang::Stmt* node) {
           const auto span = unit_.span_of(node->getSourceRange());
           if (span && site_.span.contains(*span)) return false;
           const auto* call = dyn_cast<clang::CallExpr>(node);
           const clang::Expr* target = stored_lvalue(node);
           if (target && named_variable(whole_object(target)->IgnoreParens()))
             return names(whole_object(target), variable);
           return (call && may_store(call)) || (target && starts_from_it(target));
         }) != nullptr;
}

}  // namespace floe::front
