// Copies of statements, each with variables of its own.
#pragma once
#include "ast/build.h"
#include "codegen/lower/facts.h"

namespace floe::lower {

/// The statement as `edit` changes it.
template <typename Edit>
[[nodiscard]] Stmt edited(const Stmt& stmt, const Edit& edit) {
  StmtNode node = *stmt;
  edit(node);
  return make_stmt(std::move(node));
}

/// A variable like `variable`, with another identity.
[[nodiscard]] Variable variable_like(const Variable& variable, std::string name, Type type);
[[nodiscard]] Variable make_constant(std::string name, const Type& type);

/// Like `map_exprs`, but it also reaches the extents of declared arrays. Each declaration gets a new
/// variable, which is recorded in `renamed`; those of the outermost scope get `suffix` after their names.
[[nodiscard]] Stmt copy_of(const Stmt& stmt, const ExprRewriter& rewriter, Substitution& renamed,
                           const std::string& suffix = "");
[[nodiscard]] Stmt copy_of(const Stmt& stmt);
/// A copy with an index expression in place of a counter.
[[nodiscard]] Stmt copy_at(const Stmt& stmt, const Variable& counter, const Expr& value);

/// Marks as addressed the declared scalars whose address the code takes, which temporaries have forgotten.
[[nodiscard]] Stmt with_addresses_noted(const Stmt& code);

/// `T t; t = e;` becomes `T t = e;`.
[[nodiscard]] Stmt join_initialisers(const Stmt& stmt);

}  // namespace floe::lower
