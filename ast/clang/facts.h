// Questions about Clang's tree: what its nodes are, and how they use variables.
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

/// The type that the declaration or the node spells out, or null.
[[nodiscard]] const clang::TypeSourceInfo* written_type(const clang::Decl* declaration);
[[nodiscard]] const clang::TypeSourceInfo* written_type(const clang::Stmt* node);
/// These append the extents, `typeof` operands and initialisers inside it, some of them null.
void add_type_exprs(const clang::TypeSourceInfo* type, Statements& exprs);
void add_declared_exprs(const clang::Decl* declaration, Statements& exprs);

/// The lvalue that this very node turns into a pointer, stores to or loads; otherwise null.
[[nodiscard]] const clang::Expr* decayed_array(const clang::Stmt* node);
[[nodiscard]] const clang::Expr* stored_lvalue(const clang::Stmt* node);
[[nodiscard]] const clang::Expr* loaded_lvalue(const clang::Stmt* node);
/// The whole object that an lvalue is a part of, as far as no pointer is followed.
[[nodiscard]] const clang::Expr* whole_object(const clang::Expr* lvalue);
[[nodiscard]] bool is_constant_object(const clang::VarDecl* variable);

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

}  // namespace floe::front
