#include "inspector/empty_slots.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/inspector.h"

namespace floe {
namespace {

void allow_anywhere(Access& access) {
  ExprNode lvalue = *access.lvalue;
  lvalue.is_speculable = true;
  access.lvalue = make_expr(std::move(lvalue));
}

/// An empty slot has the indices of a neighbour, so what they alone lead to exists.
bool follows_copied_indices(const Statement& statement, const Access& access, const EmptySlots& slots) {
  const auto is_other_load = [&](const Expr& part) {
    if (part->kind != ExprKind::Access) return false;
    const Array& array = statement.accesses[part->value].array;
    return array->kind != ArrayKind::Inspected || array->rank() != std::ssize(slots.lanes) + 1;
  };
  return !contains(access.lvalue, is_other_load) &&
         std::ranges::none_of(slots.lanes,
                              [&](const Variable& lane) { return mentions(access.lvalue, lane); });
}

/// A vector widens the flags in one step if they are compared at the width of what it computes.
Type mask_type(const Statement& statement) {
  const bool is_wide = std::ranges::any_of(statement.accesses, [](const Access& access) {
    return access.writes && access.array->element->type->bytes >= 8;
  });
  return integer_type(is_wide ? 8 : 4, true);
}

/// The code with accesses of its own for these reads, which may be made anywhere.
Stmt with_free_reads(Statement& statement, Stmt code, const std::set<std::int64_t>& reads) {
  for (const std::int64_t number : reads) {
    statement.accesses.push_back(Access(statement.accesses[number]));
    allow_anywhere(statement.accesses.back());
    code = map_exprs(code, [&](const Expr& expr) {
      return rewrite(expr, [&](const Expr& part) {
        if (part->kind != ExprKind::Access || part->value != number) return part;
        return make_expr(
            {.kind = ExprKind::Access, .type = part->type, .value = std::ssize(statement.accesses) - 1});
      });
    });
  }
  return code;
}

}  // namespace

void skip_empty_slots(Statement& statement, const EmptySlots& slots) {
  for (const std::int64_t number : slots.sure)
    if (follows_copied_indices(statement, statement.accesses[number], slots))
      allow_anywhere(statement.accesses[number]);
  const Stmt tested =
      if_then(binary(">", convert(mask_type(statement), slots.has_entry), integer(0)), statement.body);
  statement.body = tested;
  if (slots.dense.empty()) return;
  StmtNode shortcut = *if_then(slots.is_inside, with_free_reads(statement, tested, slots.dense), tested);
  shortcut.text = kShortcut;
  statement.body = make_stmt(std::move(shortcut));
}

}  // namespace floe
