#include "codegen/lower/rerun.h"

#include "codegen/lower/values.h"

namespace floe::lower {

bool can_run_again(const Stmt& loop) {
  const Stmt& body = loop->children[0];
  const Variables own = declared_in(body);
  const Writes writes(body);
  const auto is_beyond_proof = [&](const Expr& part) {
    if (part->type->is_volatile || part->kind == ExprKind::Verbatim || part->is_reorderable) return true;
    if (!is_store(part)) return false;
    const Expr& target = part->operands[0];
    return !own.contains(holder(target)) &&
           (part->text != "=" || target->variable || target->type->kind == TypeKind::Record);
  };
  bool can = !contains_expr(body, is_beyond_proof);
  const std::function<Expr(const Expr&, Position)> examine = [&](const Expr& expr, Position position) {
    const Variable home = holder(expr);
    // A record that is copied whole is read here, and one that is not, through a member.
    const bool reads = reads_memory(expr) || (expr->type->kind == TypeKind::Record && !expr->callee);
    if (reads && !position.is_place && !own.contains(home)) {
      // A contracted temporary may put a new cell where one was that the loop has read.
      const bool is_reused = home && !home->location.file && writes.roots.contains(home);
      can = can && !is_reused && is_steady(expr, loop->loop);
    }
    return map_operands(expr, {.is_place = true}, examine);
  };
  (void)map_exprs(body, [&](const Expr& expr) { return examine(expr, {}); });
  return can;
}

}  // namespace floe::lower
