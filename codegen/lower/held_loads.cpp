#include "codegen/lower/held_loads.h"

#include "codegen/lower/copies.h"
#include "codegen/lower/moves.h"
#include "codegen/lower/simd.h"

namespace floe {

Stmt with_loads_held(const Stmt& code) {
  // With more uses, gcc keeps the value by itself.
  constexpr int kMostUses = 4;
  return rewrite_stmts(code, [](const Stmt& scope) {
    if (scope->kind != StmtKind::Block) return scope;
    std::vector<Stmt> statements = scope->children;
    for (Stmt& stmt : statements) {
      if (stmt->kind != StmtKind::Declare || !stmt->value || !lower::is_vector_in_memory(stmt->value))
        continue;
      int uses = 0;
      visit_exprs(scope, [&](const Expr& part) { uses += part->variable == stmt->variable ? 1 : 0; });
      if (uses > 1 && uses <= kMostUses)
        stmt = lower::edited(stmt, [](StmtNode& node) { node.value = lower::in_register(node.value); });
    }
    return with_children(scope, std::move(statements));
  });
}

}  // namespace floe
