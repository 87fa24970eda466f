// The translation of statements, with the sequential meaning of OpenMP's pragmas.
#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <llvm/Support/SaveAndRestore.h>

#include "ast/build.h"
#include "ast/clang/effects.h"
#include "ast/clang/library.h"
#include "ast/clang/translator.h"

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using Pragma = clang::OMPExecutableDirective;
using Declarations = std::vector<const clang::VarDecl*>;

/// Far more than programs have, and little enough for passes that recurse over the tree.
constexpr int kMostStmtDepth = 200;

[[noreturn]] void refuse_at(const Unit& unit, clang::SourceRange range, const std::string& message,
                            const std::string& help = "") {
  refuse(message, unit.locate(range), help);
}

[[noreturn]] void refuse_in_region(const Unit& unit, clang::SourceRange range, const std::string& what) {
  refuse_at(unit, range, "the region cannot hold " + what,
            "mark a region without it, by #pragma scop and #pragma endscop");
}

[[noreturn]] void refuse_as_parallel(const Unit& unit, clang::SourceRange range, const std::string& what) {
  refuse_at(unit, range, what + " has no sequential meaning");
}

std::string quoted_name(const Pragma* pragma) {
  return "'omp " + llvm::omp::getOpenMPDirectiveName(pragma->getDirectiveKind()).str() + "'";
}

/// The region is printed more than once, which would split a static variable in two.
void check_variable(const Unit& unit, const VariableUses& uses, const clang::VarDecl* variable) {
  const auto reject = [&](const char* what) { refuse_in_region(unit, variable->getLocation(), what); };
  const bool is_addressed = uses.is_addressed(variable);
  if (variable->hasExternalStorage()) reject("an extern declaration");
  if (variable->isStaticLocal() && (is_addressed || !variable->getType().isConstant(unit.ast()))) {
    reject("the declaration of a static variable");
  }
  if (variable->isStaticLocal() && !variable->hasInit()) reject("the declaration of a static variable");
  if (variable->hasAttr<clang::CleanupAttr>()) reject("a variable with a cleanup function");
  if (variable->hasAttr<clang::AsmLabelAttr>()) reject("a variable in a named register");
  if (variable->hasAttr<clang::AlignedAttr>() && is_addressed) reject("a variable with an alignment");
}

void check_node(const Unit& unit, const VariableUses& uses, const clang::Stmt* node) {
  const auto reject = [&](const char* what) { refuse_in_region(unit, node->getBeginLoc(), what); };
  if (isa<clang::ReturnStmt>(node)) reject("a return");
  if (isa<clang::GotoStmt, clang::IndirectGotoStmt>(node)) reject("a goto");
  if (isa<clang::LabelStmt, clang::AddrLabelExpr>(node)) reject("a label");
  if (returns_twice(called_name(node))) reject("a call that returns twice");
  if (is_thread_query(called_name(node))) {
    refuse_as_parallel(unit, node->getSourceRange(), called_name(node).str());
  }
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(node)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) check_variable(unit, uses, variable);
    }
  }
  if (isa<clang::SwitchStmt, clang::StmtExpr>(node)) {
    if (const clang::Stmt* jump = escaping_jump(node)) {
      refuse_in_region(unit, jump->getBeginLoc(), "a jump out of a switch or a statement expression");
    }
    if (const auto* pragma = find_node(node, [](const clang::Stmt* part) { return isa<Pragma>(part); })) {
      refuse_in_region(unit, pragma->getSourceRange(),
                       "an OpenMP pragma in a switch or a statement expression");
    }
  }
}

bool is_sequential_clause(const clang::OMPClause* clause) {
  return isa<clang::OMPPrivateClause, clang::OMPFirstprivateClause, clang::OMPLastprivateClause,
             clang::OMPSharedClause, clang::OMPDefaultClause, clang::OMPReductionClause,
             clang::OMPCollapseClause, clang::OMPScheduleClause, clang::OMPNowaitClause,
             clang::OMPNumThreadsClause, clang::OMPIfClause, clang::OMPProcBindClause,
             clang::OMPOrderedClause, clang::OMPOrderClause, clang::OMPSafelenClause, clang::OMPSimdlenClause,
             clang::OMPAlignedClause, clang::OMPNontemporalClause>(clause);
}

template <class Clause>
Declarations listed_in(const Pragma* pragma) {
  Declarations variables;
  for (const Clause* clause : pragma->getClausesOfKind<Clause>()) {
    for (const clang::Expr* item : clause->varlist()) {
      if (const clang::VarDecl* variable = named_variable(item->IgnoreParenImpCasts()))
        variables.push_back(variable);
    }
  }
  return variables;
}

void check_clauses(const Unit& unit, const Pragma* pragma) {
  for (const clang::OMPClause* clause : pragma->clauses()) {
    const auto has_store = [](const clang::Stmt* operand) {
      return !VariableUses(operand).changes_nothing();
    };
    const bool is_dropped_with_effects =
        !isa<clang::OMPReductionClause>(clause) && llvm::any_of(clause->children(), has_store);
    if (is_sequential_clause(clause) && !is_dropped_with_effects) continue;
    const std::string name = llvm::omp::getOpenMPClauseName(clause->getClauseKind()).str();
    refuse_as_parallel(unit, clause->isImplicit() ? pragma->getBeginLoc() : clause->getBeginLoc(),
                       "this '" + name + "' clause");
  }
  const VariableUses uses(pragma->getRawStmt());
  for (const clang::VarDecl* variable : listed_in<clang::OMPFirstprivateClause>(pragma)) {
    if (!uses.may_change(variable)) continue;
    refuse_as_parallel(unit, pragma->getSourceRange(),
                       "changing the firstprivate variable '" + variable->getNameAsString() + "'");
  }
}

/// The assignment `i = first` that starts a loop over a counter declared outside it, or null.
const clang::BinaryOperator* counter_assignment(const clang::ForStmt* loop) {
  const auto* init = llvm::dyn_cast_or_null<clang::Expr>(loop->getInit());
  const auto* assignment = init ? dyn_cast<clang::BinaryOperator>(init->IgnoreParens()) : nullptr;
  return assignment && named_variable(assignment->getLHS()->IgnoreParens()) ? assignment : nullptr;
}

/// The variables of the loop that the pragma leaves as they were, given those of the team around it.
Declarations private_variables(const clang::OMPLoopDirective* pragma, Declarations of_team) {
  Declarations variables = std::move(of_team);
  llvm::append_range(variables, listed_in<clang::OMPPrivateClause>(pragma));
  // Under `simd` a counter ends with its sequential value.
  if (isa<clang::OMPParallelForDirective, clang::OMPForDirective>(pragma)) {
    const Declarations kept = listed_in<clang::OMPLastprivateClause>(pragma);
    for (const clang::Expr* counter : pragma->counters()) {
      const clang::VarDecl* variable = named_variable(counter);
      if (variable && !llvm::is_contained(kept, variable)) variables.push_back(variable);
    }
  }
  const VariableUses uses(pragma->getRawStmt());
  Declarations used;
  for (const clang::VarDecl* variable : variables) {
    if (!names(pragma->getRawStmt(), variable) || uses.declares(variable)) continue;
    if (!llvm::is_contained(used, variable)) used.push_back(variable);
  }
  return used;
}

Stmt located(const Stmt& stmt, const Location& location) {
  StmtNode node = *stmt;
  node.location = location;
  return make_stmt(std::move(node));
}

}  // namespace

Stmt Translator::region_body() {
  std::vector<Stmt> children;
  for (const clang::Stmt* source : site_.statements) {
    if (const clang::Stmt* jump = escaping_jump(source)) {
      refuse_in_region(unit_, jump->getBeginLoc(), "a jump that leaves it");
    }
    walk(source, [&](const clang::Stmt* node) { check_node(unit_, uses_, node); });
    children.push_back(stmt(source));
  }
  return located(block(children), unit_.layout().locate(site_.span));
}

Stmt Translator::stmt(const clang::Stmt* source) {
  if (!source) return {};
  const Location location = unit_.locate(source->getSourceRange());
  std::optional<Nesting> nesting;
  if (!isa<clang::CompoundStmt>(source)) nesting.emplace(stmt_depth_, kMostStmtDepth, "statements", location);
  const Stmt result = unlocated_stmt(source);
  return result->location.file ? result : located(result, location);
}

Stmt Translator::block_of(const clang::Stmt* source) {
  return source ? located(block({stmt(source)}), unit_.locate(source->getSourceRange())) : block({});
}

Stmt Translator::unlocated_stmt(const clang::Stmt* source) {
  if (const auto* value = dyn_cast<clang::Expr>(source)) return evaluate(expr(value));
  if (const auto* declared = dyn_cast<clang::DeclStmt>(source)) return declarations(declared);
  if (const auto* directive = dyn_cast<Pragma>(source)) return pragma(directive);
  if (const auto* hinted = dyn_cast<clang::AttributedStmt>(source)) return stmt(hinted->getSubStmt());
  if (isa<clang::BreakStmt>(source)) return make_stmt({.kind = StmtKind::Break});
  if (isa<clang::ContinueStmt>(source)) return make_stmt({.kind = StmtKind::Continue});
  if (isa<clang::SwitchCase>(source)) refuse_in_region(unit_, source->getBeginLoc(), "a label");
  if (isa<clang::CompoundStmt, clang::NullStmt>(source)) {
    std::vector<Stmt> children;
    for (const clang::Stmt* child : source->children()) children.push_back(stmt(child));
    return block(children);
  }
  if (const auto* branch = dyn_cast<clang::IfStmt>(source)) {
    return make_stmt({.kind = StmtKind::If,
                      .condition = expr(branch->getCond()),
                      .children = {block_of(branch->getThen()), block_of(branch->getElse())}});
  }
  if (const auto* loop = dyn_cast<clang::ForStmt>(source)) {
    const Stmt init = stmt(loop->getInit());
    return for_loop(loop, init, block_of(loop->getBody()));
  }
  if (const auto* loop = dyn_cast<clang::WhileStmt>(source)) {
    return make_stmt(
        {.kind = StmtKind::For, .condition = expr(loop->getCond()), .children = {block_of(loop->getBody())}});
  }
  if (const auto* loop = dyn_cast<clang::DoStmt>(source)) {
    const Stmt body = block_of(loop->getBody());
    if (is_do_while_zero(loop) && !escaping_jump(loop->getBody())) return body;
    return make_stmt({.kind = StmtKind::DoWhile, .condition = expr(loop->getCond()), .children = {body}});
  }
  return evaluate(opaque(source));
}

Stmt Translator::initialisation(const clang::VarDecl* declaration) {
  const Variable declared = variable(declaration);
  return located(declare(declared, expr(declaration->getInit())),
                 unit_.locate(declaration->getSourceRange()));
}

Stmt Translator::declarations(const clang::DeclStmt* source) {
  std::vector<Stmt> children;
  for (const clang::Decl* declaration : source->decls()) {
    if (isa<clang::StaticAssertDecl, clang::EmptyDecl>(declaration)) continue;
    const auto* local = dyn_cast<clang::VarDecl>(declaration);
    if (!local) {
      const bool is_function = isa<clang::FunctionDecl>(declaration);
      refuse_in_region(unit_, declaration->getLocation(),
                       is_function ? "the declaration of a function" : "the declaration of a type");
    }
    children.push_back(initialisation(local));
  }
  return children.size() == 1 ? children.front() : block(children);
}

Stmt Translator::for_loop(const clang::ForStmt* source, Stmt init, Stmt body) {
  return make_stmt({.kind = StmtKind::For,
                    .value = expr(source->getInc()),
                    .condition = expr(source->getCond()),
                    .init = std::move(init),
                    .children = {std::move(body)},
                    .location = unit_.locate(source->getSourceRange())});
}

Stmt Translator::pragma(const Pragma* source) {
  if (isa<clang::OMPParallelForDirective, clang::OMPParallelForSimdDirective, clang::OMPSimdDirective>(
          source)) {
    return pragma_loop(llvm::cast<clang::OMPLoopDirective>(source), {});
  }
  if (isa<clang::OMPParallelDirective>(source)) return team(source);
  const bool is_exclusion =
      isa<clang::OMPAtomicDirective, clang::OMPCriticalDirective, clang::OMPOrderedDirective>(source);
  if (is_exclusion && in_pragma_loop_) {
    return source->hasAssociatedStmt() ? stmt(source->getRawStmt()) : block({});
  }
  const bool needs_team = is_exclusion || isa<clang::OMPForDirective, clang::OMPForSimdDirective>(source);
  refuse_as_parallel(unit_, source->getSourceRange(),
                     quoted_name(source) + (needs_team ? " without its 'omp parallel' in the region" : ""));
}

Stmt Translator::team(const Pragma* source) {
  check_clauses(unit_, source);
  const clang::Stmt* code = source->getRawStmt();
  std::vector<Stmt> loops;
  for (const clang::Stmt* part : isa<clang::CompoundStmt>(code) ? children_of(code) : Statements{code}) {
    if (isa<clang::NullStmt, clang::OMPBarrierDirective>(part)) continue;
    if (!isa<clang::OMPForDirective, clang::OMPForSimdDirective>(part)) {
      refuse_as_parallel(unit_, part->getSourceRange(), "code that every thread of an 'omp parallel' runs");
    }
    loops.push_back(
        pragma_loop(llvm::cast<clang::OMPLoopDirective>(part), listed_in<clang::OMPPrivateClause>(source)));
  }
  return block(loops);
}

Stmt Translator::pragma_loop(const clang::OMPLoopDirective* source, Privates privates) {
  check_clauses(unit_, source);
  const bool has_threads = !isa<clang::OMPSimdDirective>(source);
  walk(source->getRawStmt(), [&](const clang::Stmt* node) {
    const clang::VarDecl* named = named_variable(node);
    if (has_threads && named && !named->hasLocalStorage() &&
        variable(named)->storage == Storage::ThreadLocal) {
      refuse_as_parallel(unit_, node->getSourceRange(), "a thread's own variable in a parallel loop");
    }
  });
  const llvm::SaveAndRestore inside(in_pragma_loop_, in_pragma_loop_ || has_threads);
  const llvm::SaveAndRestore bindings(bindings_);
  StmtNode loop = *private_nest(source->getRawStmt(), source->getLoopsNumber(),
                                private_variables(source, std::move(privates)));
  loop.marks.parallel = has_threads;
  return make_stmt(std::move(loop));
}

/// The `depth` loops that a pragma covers. Each declares its private counter, and the last body the rest.
Stmt Translator::private_nest(const clang::Stmt* source, unsigned depth, Privates privates) {
  const auto* loop = depth > 0 ? dyn_cast<clang::ForStmt>(source->IgnoreContainers()) : nullptr;
  if (!loop) {
    // Between collapsed loops, other statements may come before the next loop.
    if (depth > 0) refuse_as_parallel(unit_, source->getBeginLoc(), "code between collapsed loops");
    std::vector<Stmt> children;
    for (const clang::VarDecl* declaration : privates) {
      const Variable copy = privatise(declaration);
      children.push_back(located(declare(copy), copy->location));
    }
    children.push_back(stmt(source));
    return located(block(children), unit_.locate(source->getSourceRange()));
  }
  const clang::BinaryOperator* start = counter_assignment(loop);
  const clang::VarDecl* counter = start ? named_variable(start->getLHS()->IgnoreParens()) : nullptr;
  Stmt init;
  if (std::erase(privates, counter) > 0) {
    const Expr first = expr(start->getRHS());
    init = located(declare(privatise(counter), first), unit_.locate(start->getSourceRange()));
  } else {
    init = stmt(loop->getInit());
  }
  return for_loop(loop, init, block({private_nest(loop->getBody(), depth - 1, std::move(privates))}));
}

Variable Translator::privatise(const clang::VarDecl* declaration) {
  const Variable copy = std::make_shared<const VariableNode>(
      VariableNode{.name = declaration->getNameAsString(),
                   .type = declared_type(declaration),
                   .is_addressed = uses_.is_addressed(declaration),
                   .location = unit_.locate(declaration->getLocation())});
  bindings_[declaration] = reference(copy);
  return copy;
}

}  // namespace floe::front
