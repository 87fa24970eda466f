// Finds the regions of a file, and has each translated.
#include "ast/clang/read_c.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/StmtOpenMP.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/thread.h>

#include <algorithm>

#include "ast/clang/constants.h"
#include "ast/clang/flags.h"
#include "ast/clang/flow.h"
#include "ast/clang/library.h"
#include "ast/clang/translator.h"

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using Functions = std::vector<const clang::FunctionDecl*>;

/// The statement whose last token is also this one's; null if that is its own.
const clang::Stmt* trailing_statement(const clang::Stmt* statement) {
  if (const auto* pragma = dyn_cast<clang::OMPExecutableDirective>(statement)) {
    return pragma->hasAssociatedStmt() ? pragma->getRawStmt() : nullptr;
  }
  const bool ends_in_child = isa<clang::ForStmt, clang::WhileStmt, clang::IfStmt, clang::SwitchStmt,
                                 clang::SwitchCase, clang::LabelStmt, clang::AttributedStmt>(statement);
  return ends_in_child ? children_of(statement).back() : nullptr;
}

const clang::Stmt* innermost_trailing(const clang::Stmt* statement) {
  while (const clang::Stmt* inner = trailing_statement(statement)) statement = inner;
  return statement;
}

bool has_loop(const clang::Stmt* code) { return find_node(code, is_loop); }

class RegionFinder {
 public:
  RegionFinder(const Unit& unit, const std::shared_ptr<const SourceText>& text)
      : unit_(unit), layout_(unit.layout()), text_(text) {
    for (const clang::Decl* declaration : unit.ast().getTranslationUnitDecl()->decls()) {
      const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
      if (!function || !function->doesThisDeclarationHaveABody() || !function->getBody()) continue;
      (unit.span_of(function->getSourceRange()) ? functions_ : included_functions_).push_back(function);
    }
  }

  [[nodiscard]] std::vector<RegionSite> find(const std::string& name) const {
    if (name.empty()) check_pragmas_are_in_functions();
    const Functions candidates = name.empty() ? functions_ : Functions{function_named(name)};
    std::vector<RegionSite> sites;
    for (const clang::FunctionDecl* function : candidates) {
      for (const Scop& scop : scops_of(function)) sites.push_back(marked_site(function, scop));
    }
    if (!sites.empty()) return sites;
    return {loops_site(name.empty() ? only_function_with_loops() : candidates.front())};
  }

 private:
  struct Scop {
    Span opening;
    Span closing;
  };

  /// Without the final semicolon. Nothing if the statement comes from another file.
  std::optional<Span> span_of(const clang::Stmt* statement) const {
    // Clang gives a loop hint no place, and an OpenMP pragma only its own line.
    const auto* hinted = dyn_cast<clang::AttributedStmt>(statement);
    if (hinted && hinted->getBeginLoc().isInvalid()) return span_of(hinted->getSubStmt());
    return unit_.span_of({statement->getBeginLoc(), innermost_trailing(statement)->getEndLoc()});
  }

  Location name_of(const clang::FunctionDecl* function) const {
    return unit_.locate(function->getLocation());
  }

  const clang::FunctionDecl* function_named(const std::string& name) const {
    std::vector<std::string> names;
    for (const clang::FunctionDecl* function : functions_) {
      if (function->getName() == name) return function;
      names.push_back(function->getNameAsString());
    }
    for (const clang::FunctionDecl* function : included_functions_) {
      if (function->getName() != name) continue;
      refuse("'" + name + "' is defined in an included file, and only " + text_->path + " is rewritten",
             name_of(function));
    }
    refuse(text_->path + " defines no function '" + name + "'", {}, suggest_names(name, names));
  }

  const clang::FunctionDecl* only_function_with_loops() const {
    Functions found = functions_;
    std::erase_if(found, [](const clang::FunctionDecl* function) { return !has_loop(function->getBody()); });
    if (found.empty()) refuse(text_->path + " has no function with a loop", {});
    if (found.size() == 1) return found.front();
    if (found.size() == 2 && (found[0]->isMain() || found[1]->isMain()))
      return found[found[0]->isMain() ? 1 : 0];

    std::vector<std::string> names;
    for (const clang::FunctionDecl* function : found) names.push_back(function->getNameAsString());
    refuse("several functions of " + text_->path + " have loops: " + llvm::join(names, ", "), {},
           "choose one with --function, or mark regions by #pragma scop and #pragma endscop");
  }

  bool holds(const clang::FunctionDecl* function, const ScopPragma& pragma) const {
    const auto body = span_of(function->getBody());
    return body && body->contains(pragma.span);
  }

  void check_pragmas_are_in_functions() const {
    for (const ScopPragma& pragma : unit_.scop_pragmas()) {
      if (llvm::any_of(functions_, [&](const auto* function) { return holds(function, pragma); })) continue;
      refuse("this pragma is outside every function", layout_.locate(pragma.span));
    }
  }

  std::vector<Scop> scops_of(const clang::FunctionDecl* function) const {
    std::vector<Scop> scops;
    const ScopPragma* open = nullptr;
    for (const ScopPragma& pragma : unit_.scop_pragmas()) {
      if (!holds(function, pragma)) continue;
      if (pragma.opens && open) refuse("#pragma scop inside another region", layout_.locate(pragma.span));
      if (!pragma.opens && !open) refuse("#pragma endscop without #pragma scop", layout_.locate(pragma.span));
      if (open) scops.push_back({open->span, pragma.span});
      open = open ? nullptr : &pragma;
    }
    if (open) refuse("#pragma scop without #pragma endscop", layout_.locate(open->span));
    return scops;
  }

  /// The statement directly inside `parent` that holds the whole span, or null.
  const clang::Stmt* child_around(const clang::Stmt* parent, Span span) const {
    for (const clang::Stmt* child : children_of(parent)) {
      if (isa<clang::Expr, clang::DeclStmt>(child)) continue;
      if (const auto extent = span_of(child); extent && extent->contains(span)) return child;
    }
    return nullptr;
  }

  RegionSite marked_site(const clang::FunctionDecl* function, const Scop& scop) const {
    const Span marked = {scop.opening.begin, scop.closing.end};
    RegionSite site = {
        .function = function, .enclosing = {function->getBody()}, .statements = {}, .span = {}};
    while (const clang::Stmt* inner = child_around(site.enclosing.back(), marked))
      site.enclosing.push_back(inner);
    if (isa<clang::CompoundStmt>(site.enclosing.back()))
      site.statements = statements_in(site.enclosing.back(), scop);
    if (site.statements.empty()) {
      refuse("this region holds no whole statement of a block", layout_.locate(scop.opening));
    }
    site.pragmas = {scop.opening, scop.closing};
    return with_span(std::move(site));
  }

  Statements statements_in(const clang::Stmt* block, const Scop& scop) const {
    const Span inside = {scop.opening.end, scop.closing.begin};
    Statements statements;
    for (const clang::Stmt* statement : block->children()) {
      const auto span = span_of(statement);
      if (!span) continue;
      if (inside.contains(*span)) statements.push_back(statement);
      for (const Span pragma : {scop.opening, scop.closing}) {
        if (!span->overlaps(pragma)) continue;
        refuse("#pragma scop and #pragma endscop must be in the same block", layout_.locate(pragma),
               "enclose whole statements, inside one pair of braces");
      }
    }
    return statements;
  }

  RegionSite loops_site(const clang::FunctionDecl* function) const {
    Statements statements = children_of(function->getBody());
    statements.erase(statements.begin(), llvm::find_if(statements, has_loop));
    while (!statements.empty() && !has_loop(statements.back())) statements.pop_back();
    if (statements.empty()) refuse("'" + function->getNameAsString() + "' has no loop", name_of(function));
    return with_span(
        {.function = function, .enclosing = {function->getBody()}, .statements = statements, .span = {}});
  }

  [[noreturn]] void refuse_macro(Span use) const {
    refuse("this macro produces the edge of the region together with code outside it", layout_.locate(use),
           "write the loops out, or run the preprocessor first");
  }

  std::size_t end_of(const clang::Stmt* statement, Span span) const {
    const clang::Stmt* last = innermost_trailing(statement);
    if (isa<clang::CompoundStmt, clang::DeclStmt, clang::NullStmt, clang::OMPExecutableDirective>(last) ||
        unit_.macro_continues_after(last->getEndLoc())) {
      return span.end;
    }
    const auto end = layout_.semicolon_end(span.end);
    if (!end) refuse("the region's last semicolon comes from a macro", unit_.locate(last->getSourceRange()));
    return *end;
  }

  RegionSite with_span(RegionSite site) const {
    const auto first = span_of(site.statements.front());
    const auto last = span_of(site.statements.back());
    if (!first || !last) {
      const clang::Stmt* included = first ? site.statements.back() : site.statements.front();
      refuse("the region reaches into an included file", unit_.locate(included->getBeginLoc()));
    }
    site.span = {first->begin, end_of(site.statements.back(), *last)};
    check_stands_alone(site);
    site.span = layout_.with_leading_pragmas(site.span, end_of_earlier_code(site));
    layout_.check_directives(site.span);
    return site;
  }

  std::size_t end_of_earlier_code(const RegionSite& site) const {
    std::size_t end = 0;
    const auto consider = [&](std::optional<Span> span) {
      if (span && span->end <= site.span.begin) end = std::max(end, span->end);
    };
    consider(unit_.span_of(site.enclosing.back()->getBeginLoc()));
    for (const clang::Stmt* sibling : site.enclosing.back()->children()) consider(span_of(sibling));
    for (const ScopPragma& pragma : unit_.scop_pragmas()) consider(pragma.span);
    return end;
  }

  /// The text must be the region's alone, and its place must allow any statements.
  void check_stands_alone(const RegionSite& site) const {
    const clang::Stmt* block = site.enclosing.back();
    for (const clang::SourceLocation brace : {block->getBeginLoc(), block->getEndLoc()}) {
      if (const auto span = unit_.span_of(brace); span && span->overlaps(site.span)) refuse_macro(*span);
    }
    for (const clang::Stmt* sibling : block->children()) {
      if (isa<clang::NullStmt>(sibling) || llvm::is_contained(site.statements, sibling)) continue;
      if (const auto span = span_of(sibling); span && span->overlaps(site.span)) refuse_macro(*span);
    }
    for (const clang::Stmt* around : site.enclosing) {
      const auto* pragma = dyn_cast<clang::OMPLoopBasedDirective>(around);
      if (!pragma || pragma->getLoopsNumber() == 1) continue;
      refuse("the region lies in loops that this pragma collapses", unit_.locate(pragma->getSourceRange()),
             "put #pragma scop before the pragma");
    }
  }

  const Unit& unit_;
  const Layout& layout_;
  std::shared_ptr<const SourceText> text_;
  Functions functions_;
  Functions included_functions_;
};

std::size_t helper_offset(const Unit& unit, const clang::FunctionDecl* function) {
  const Span definition = *unit.span_of(function->getSourceRange());
  std::size_t previous_end = 0;
  for (const clang::Decl* declaration : unit.ast().getTranslationUnitDecl()->decls()) {
    const auto span = unit.span_of(declaration->getSourceRange());
    if (span && span->end <= definition.begin) previous_end = std::max(previous_end, span->end);
  }
  return unit.layout().insertion_point(definition, previous_end);
}

/// A second copy would have static variables of its own, and nothing outside can name its types.
Location copyable_body(const Unit& unit, const clang::FunctionDecl* function) {
  const auto is_tied = [](const clang::Stmt* node) {
    const auto* declarations = dyn_cast<clang::DeclStmt>(node);
    return declarations && llvm::any_of(declarations->decls(), [](const clang::Decl* declaration) {
             const auto* variable = dyn_cast<clang::VarDecl>(declaration);
             return isa<clang::TypeDecl>(declaration) ||
                    (variable && variable->isStaticLocal() && !is_constant_object(variable));
           });
  };
  const clang::Stmt* body = function->getBody();
  const bool is_copyable = !function->isVariadic() && !function->isMain() &&
                           function->hasWrittenPrototype() && body->getBeginLoc().isFileID() &&
                           body->getEndLoc().isFileID() && !find_node(body, is_tied);
  return is_copyable ? unit.locate(body->getSourceRange()) : Location{};
}

/// Prototypes and incomplete types are left out: a program may include the header that Floe writes for it.
std::set<std::string> defined_names(const Unit& unit, const std::string& prefix) {
  std::set<std::string> names = unit.macro_names();
  for (const clang::Decl* declaration : unit.ast().getTranslationUnitDecl()->decls()) {
    const auto* named = dyn_cast<clang::NamedDecl>(declaration);
    const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
    const auto* type = dyn_cast<clang::TypeDecl>(declaration);
    const bool is_open =
        function ? !function->hasBody() : type && unit.ast().getTypeDeclType(type)->isIncompleteType();
    if (named && !is_open) names.insert(named->getNameAsString());
  }
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  return names;
}

/// It grows the translator's variables by those that the initialisers name.
std::vector<Stmt> prologue_of(const Unit& unit, const VariableUses& uses, const RegionSite& site,
                              Translator& translator) {
  std::vector<Stmt> prologue;
  for (std::size_t k = 0; k < translator.variables().size(); ++k) {
    const clang::VarDecl* local = translator.variables()[k].first;
    if (!local->isLocalVarDecl() || !local->hasLocalStorage() || !local->getType()->isScalarType() ||
        !unit.is_before(local->getLocation(), unit.at(site.span.begin)) || uses.may_change(local) ||
        !local->getInit() || local->getInit()->HasSideEffects(unit.ast()))
      continue;
    try {
      prologue.push_back(translator.initialisation(local));
    } catch (const Refusal&) {
      continue;  // The tree cannot hold it, so nothing can repeat it.
    }
  }
  std::ranges::sort(prologue, {}, [](const Stmt& stmt) { return stmt->variable->location.offset; });
  return prologue;
}

Function describe(const Unit& unit, const clang::FunctionDecl* source, Translator& translator) {
  Function function = {.name = source->getNameAsString(),
                       .result = translator.type(source->getReturnType()),
                       .parameters = {},
                       .location = unit.locate(source->getLocation()),
                       .helper_offset = helper_offset(unit, source),
                       .body = copyable_body(unit, source),
                       .is_static = !source->isExternallyVisible() || source->isInlineSpecified(),
                       .derived_names = defined_names(unit, source->getNameAsString() + "_")};
  for (const clang::VarDecl* parameter : source->parameters()) {
    function.parameters.push_back(translator.variable(parameter));
  }
  return function;
}

bool declares_directly(const Statements& statements, const clang::VarDecl* variable) {
  return llvm::any_of(statements, [&](const clang::Stmt* statement) {
    const auto* declarations = dyn_cast<clang::DeclStmt>(statement);
    return declarations && llvm::is_contained(declarations->decls(), variable);
  });
}

Region translate(const Unit& unit, const VariableUses& uses, const RegionSite& site,
                 std::set<std::string>& reserved_names) {
  Translator translator(unit, uses, site);
  Region region;
  region.body = translator.region_body();
  region.location = unit.layout().locate(site.span);
  for (const Span pragma : site.pragmas) region.pragmas.push_back(unit.layout().locate(pragma));
  reserved_names.insert(translator.free_names().begin(), translator.free_names().end());
  region.function = describe(unit, site.function, translator);

  Statements code = site.statements;
  llvm::append_range(code, translator.folded_bodies());
  const RegionFlow flow(unit, uses, site);
  for (const auto& [declaration, variable] : translator.variables()) {
    if (variable->storage != Storage::Local && variable->storage != Storage::Parameter) continue;
    const bool is_outermost = declares_directly(site.statements, declaration);
    if (!is_outermost && !unit.is_before(declaration->getLocation(), unit.at(site.span.begin))) continue;
    if (flow.is_live_after(declaration)) region.live_after.insert(variable);
    if (is_outermost && (flow.is_named_after(declaration) || variable->is_addressed))
      region.named_after.insert(variable);
    if (const auto value = flow.value_on_entry(declaration)) {
      region.known_on_entry.emplace_back(variable, *value);
      code.push_back(declaration->getInit());
    }
  }
  region.prologue = prologue_of(unit, uses, site, translator);
  for (const auto& [declaration, variable] : translator.variables()) {
    if (flow.is_changed_before(declaration)) region.changed_before.insert(variable);
    if (flow.is_stored_through_outside(declaration)) region.stored_through_outside.insert(variable);
  }
  region.macros = macros_behind(unit, code, unit.at(site.span.begin));
  return region;
}

SourceFile read_file(const std::shared_ptr<const SourceText>& text, const ReadOptions& options) {
  SourceFile file;
  file.text = text;
  if (!options.build_folder.empty())
    file.compiler_flags = flags_from_build_folder(options.build_folder, text->path);
  llvm::append_range(file.compiler_flags, options.compiler_flags);

  const Unit unit(text, file.compiler_flags);
  file.reserved_names = unit.macro_names();
  file.reserved_names.insert(c_keywords().begin(), c_keywords().end());
  file.helper_like_names = unit.identifiers_starting_with("floe");
  const VariableUses uses(unit.ast());
  for (const RegionSite& site : RegionFinder(unit, text).find(options.function)) {
    file.regions.push_back(translate(unit, uses, site, file.reserved_names));
  }
  return file;
}

}  // namespace
}  // namespace floe::front

namespace floe {

SourceFile read_c(const std::shared_ptr<const SourceText>& text, const ReadOptions& options) {
  const std::optional<unsigned> stack_bytes = front::kStackBytes;
  SourceFile file;
  std::exception_ptr failure;
  llvm::thread reader(stack_bytes, [&] {
    try {
      file = front::read_file(text, options);
    } catch (...) {
      failure = std::current_exception();
    }
  });
  reader.join();
  if (failure) std::rethrow_exception(failure);
  return file;
}

}  // namespace floe
