#include "transforms/stencil/assembly.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

/// An access stays a fold only while the body is still that update.
void check_folds(Statement& statement) {
  const auto update =
      statement.body->kind == StmtKind::Expression ? as_update(statement.body->value) : std::nullopt;
  for (std::int64_t k = 0; k < std::ssize(statement.accesses); ++k) {
    std::optional<Fold>& fold = statement.accesses[k].fold;
    if (!update || update->fold != fold || update->target->kind != ExprKind::Access ||
        update->target->value != k)
      fold.reset();
  }
}

}  // namespace

Expr access_node(const Type& type, std::size_t number) {
  return make_expr({.kind = ExprKind::Access, .type = type, .value = static_cast<std::int64_t>(number)});
}

Statement assembled(Statement statement, const Stmt& body, const std::vector<Access>& accesses) {
  std::vector<Access> kept;
  std::map<std::int64_t, std::int64_t> numbers;
  const ExprRewriter renumber = [&](const Expr& part) {
    if (part->kind != ExprKind::Access) return part;
    if (!numbers.contains(part->value)) {
      Access access = accesses[part->value];
      access.lvalue = rewrite(access.lvalue, renumber);
      numbers[part->value] = std::ssize(kept);
      kept.push_back(access);
    }
    ExprNode node = *part;
    node.value = numbers[part->value];
    return make_expr(std::move(node));
  };
  statement.body = map_exprs(body, [&](const Expr& expr) { return rewrite(expr, renumber); });
  std::ranges::copy_if(accesses, std::back_inserter(kept),
                       [](const Access& access) { return !access.lvalue; });
  statement.accesses = std::move(kept);
  check_folds(statement);
  return statement;
}

}  // namespace floe
