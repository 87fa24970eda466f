// Questions about Clang's tree: how variables are used, what calls do, and which values are live.
#pragma once
#include <clang/AST/Expr.h>

#include <map>

#include "ast/clang/unit.h"
#include "ast/source_file.h"

namespace floe::front {

using Statements = std::vector<const clang::Stmt*>;

/// A region's place in Clang's tree.
struct RegionSite {
  const clang::FunctionDecl* function = nullptr;
  Statements enclosing;  ///< From the function's body to the block that holds the statements.
  Statements statements;
  Span span;
  std::vector<Span> pragmas = {};
};

/// Unlike Clang's own list, this has the expressions inside types and the code under OpenMP pragmas.
[[nodiscard]] Statements children_of(const clang::Stmt* node);
/// Parents first. A null tree has no nodes.
void walk(const clang::Stmt* root, llvm::function_ref<void(const clang::Stmt*)> visitor);
[[nodiscard]] const clang::Stmt* find_node(const clang::Stmt* root,
                                           llvm::function_ref<bool(const clang::Stmt*)> predicate);

/// The canonical declaration of the variable that the node names, or null.
[[nodiscard]] const clang::VarDecl* named_variable(const clang::Stmt* node);
[[nodiscard]] bool names(const clang::Stmt* root, const clang::VarDecl* variable);
/// The name of the function that the node calls directly; otherwise empty.
[[nodiscard]] llvm::StringRef called_name(const clang::Stmt* node);
/// A `break` or `continue` that leaves the tree, or null.
[[nodiscard]] const clang::Stmt* escaping_jump(const clang::Stmt* root);
[[nodiscard]] bool is_do_while_zero(const clang::Stmt* node);
[[nodiscard]] bool is_loop(const clang::Stmt* node);
/// Nothing unless the expression is an integer constant that fits.
[[nodiscard]] std::optional<std::int64_t> constant_value(const clang::Expr* expr,
                                                         const clang::ASTContext& ast);

/// The numbers in a small constant array whose initialiser is known, in the order of memory; else none.
[[nodiscard]] std::vector<double> table_entries(const clang::VarDecl* variable);

/// What some code does to variables, apart from reading them.
class VariableUses {
 public:
  explicit VariableUses(const clang::Stmt* code) { add(code); }
  explicit VariableUses(const clang::ASTContext& whole_unit);

  [[nodiscard]] bool declares(const clang::VarDecl* variable) const { return declared_.contains(variable); }
  [[nodiscard]] bool is_addressed(const clang::VarDecl* variable) const;
  [[nodiscard]] bool may_change(const clang::VarDecl* variable) const;
  [[nodiscard]] bool changes_nothing() const { return stores_.empty() && addressed_.empty(); }
  /// Whether a store to the variable, or to a part of it, lies where the predicate holds.
  [[nodiscard]] bool is_stored(const clang::VarDecl* variable,
                               llvm::function_ref<bool(clang::SourceLocation)> where) const;

 private:
  void add(const clang::Stmt* code);
  void add_declaration(const clang::Decl* declaration);
  void add_address(const clang::Expr* lvalue);

  std::set<const clang::VarDecl*> declared_;
  std::set<const clang::VarDecl*> addressed_;
  std::multimap<const clang::VarDecl*, clang::SourceLocation> stores_;
};

/// Clang's `tgmath.h` turns `sqrt(x)` into a call of `__tg_sqrt`, which other compilers do not have.
inline constexpr llvm::StringLiteral kTypeGenericPrefix = "__tg_";

[[nodiscard]] bool is_library_function(const clang::FunctionDecl* function);
/// The definition that a call surely reaches, or null.
[[nodiscard]] const clang::FunctionDecl* visible_definition(const clang::FunctionDecl* function);
[[nodiscard]] Effects effects_of_function(const clang::FunctionDecl* function);
/// What the construct does besides reading and writing whole variables, or their members, by name.
[[nodiscard]] Effects effects_of_construct(const clang::Stmt* construct);
/// Whether the call gives `printf` or its like a pointer that `%n` could write through.
[[nodiscard]] bool may_store_count(const clang::CallExpr* call);

/// The flow of local variables' values into and out of a region.
class RegionFlow {
 public:
  RegionFlow(const Unit& unit, const VariableUses& uses, const RegionSite& site);

  [[nodiscard]] bool is_live_after(const clang::VarDecl* variable) const;
  [[nodiscard]] bool is_named_after(const clang::VarDecl* variable) const;
  [[nodiscard]] std::optional<std::int64_t> value_on_entry(const clang::VarDecl* variable) const;
  /// Whether the function's text before the region assigns to the variable, or to a member behind it.
  [[nodiscard]] bool is_changed_before(const clang::VarDecl* variable) const;

 private:
  [[nodiscard]] Statements statements_after(std::size_t level) const;

  const Unit& unit_;
  const VariableUses& uses_;
  const RegionSite& site_;
  bool has_goto_ = false;
  bool jumps_backwards_ = false;
};

/// The user's integer macros whose values are built into the trees of `code`: directly, or through the
/// types, enumerators and constants that it names. Those that `place` cannot name are left out.
[[nodiscard]] std::vector<MacroConstant> macros_behind(const Unit& unit, Statements code,
                                                       clang::SourceLocation place);

}  // namespace floe::front
