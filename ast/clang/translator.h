// From Clang's tree to Floe's. `types.cpp`, `expressions.cpp` and `statements.cpp` each hold one part.
#pragma once
#include "ast/clang/facts.h"

namespace clang {
class OMPExecutableDirective;
class OMPLoopDirective;
}  // namespace clang

namespace floe::front {

/// Translates for one region: a name is used only if it means the same thing there as where it is written.
class Translator {
 public:
  Translator(const Unit& unit, const VariableUses& uses, const RegionSite& site);

  /// Throws a Refusal for what the tree cannot hold.
  [[nodiscard]] Stmt region_body();
  [[nodiscard]] Stmt initialisation(const clang::VarDecl* declaration);
  [[nodiscard]] Type type(clang::QualType source);
  [[nodiscard]] Variable variable(const clang::VarDecl* declaration);

  /// These describe what has been translated so far.
  using Variables = std::vector<std::pair<const clang::VarDecl*, Variable>>;
  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] const std::set<std::string>& free_names() const { return free_names_; }
  [[nodiscard]] const Statements& folded_bodies() const { return folded_bodies_; }

 private:
  using Bindings = std::map<const clang::VarDecl*, Expr>;
  using Privates = std::vector<const clang::VarDecl*>;

  /// Counts one level of nesting for as long as it lives.
  class Nesting {
   public:
    Nesting(int& depth, int limit, const char* what, const Location& location);
    Nesting(const Nesting&) = delete;
    ~Nesting() { depth_--; }

   private:
    int& depth_;
  };

  // Names, types and variables.
  [[nodiscard]] bool is_in_region(clang::SourceLocation place) const;
  [[nodiscard]] bool can_name(const clang::NamedDecl* declaration, clang::SourceLocation use) const;
  std::string reserve_names_in(std::string text);
  TypeNode unqualified_type(clang::QualType source);
  TypeNode array_type(const clang::ArrayType* array);
  std::string type_name(clang::QualType source);
  std::vector<Field> fields_of(const clang::RecordDecl* record, const std::string& name);
  Type declared_type(const clang::VarDecl* declaration);
  void describe_through(clang::QualType source, const std::string& lvalue);
  [[nodiscard]] bool keeps_its_value(const clang::Expr* extent) const;

  // Expressions.
  Expr expr(const clang::Expr* source);
  Expr unlocated_expr(const clang::Expr* source);
  Expr node(ExprKind kind, const clang::Expr* source, llvm::StringRef text, std::vector<Expr> operands = {});
  Expr macro_expansion(const clang::Expr* source);
  Expr assertion(const clang::Expr* expansion);
  Expr spelt_constant(const clang::Expr* source, const std::string& text);
  Expr literal(const clang::Expr* source);
  Expr named(const clang::DeclRefExpr* source);
  Expr current(const clang::VarDecl* declaration);
  Expr loaded(const clang::ImplicitCastExpr* source);
  Expr implicit_cast(const clang::ImplicitCastExpr* source);
  Expr operation(const clang::Expr* source);
  Expr size_of(clang::QualType source);
  bool counts_as_local(const clang::VarDecl* declaration) const;
  Expr member(const clang::MemberExpr* source);
  Expr call(const clang::CallExpr* source);
  std::shared_ptr<const Callee> callee(const clang::FunctionDecl* function);
  void fold_body(const clang::FunctionDecl* definition, Callee& callee);
  Expr folded(Statements code, const Type& result);
  Expr folded_after(const clang::Stmt* first, Statements rest, const Type& result);
  bool bind_declarations(const clang::DeclStmt* declarations);
  bool bind_store(const clang::Stmt* statement);
  Expr statement_expr(const clang::StmtExpr* source);
  Expr initialiser_list(const clang::InitListExpr* source);
  Expr opaque(const clang::Stmt* source);

  // Statements.
  Stmt stmt(const clang::Stmt* source);
  Stmt unlocated_stmt(const clang::Stmt* source);
  Stmt block_of(const clang::Stmt* source);
  Stmt declarations(const clang::DeclStmt* source);
  Stmt for_loop(const clang::ForStmt* source, Stmt init, Stmt body);
  Stmt pragma(const clang::OMPExecutableDirective* source);
  Stmt team(const clang::OMPExecutableDirective* source);
  Stmt pragma_loop(const clang::OMPLoopDirective* source, Privates privates);
  Stmt private_nest(const clang::Stmt* source, unsigned depth, Privates privates);
  Variable privatise(const clang::VarDecl* declaration);

  const Unit& unit_;
  clang::ASTContext& ast_;
  const VariableUses& uses_;
  const RegionSite& site_;
  std::multimap<std::string, const clang::NamedDecl*> locals_;  ///< All that the region's function declares.

  Variables variables_;
  std::map<const clang::VarDecl*, Variable> variable_of_;
  /// What stands for a variable at present: its value in a folded body, or its private copy.
  Bindings bindings_;
  std::map<const void*, Type> types_;
  std::map<const clang::RecordDecl*, std::vector<Field>> fields_;
  int open_records_ = 0;
  /// Spellings, through a variable, of records without a name and of extents whose operands have changed.
  std::map<const void*, std::string> descriptions_;
  std::map<const clang::FunctionDecl*, std::shared_ptr<const Callee>> callees_;
  std::set<std::string> free_names_;
  Statements folded_bodies_;
  int expr_depth_ = 0;
  int stmt_depth_ = 0;
  bool in_pragma_loop_ = false;
};

}  // namespace floe::front
