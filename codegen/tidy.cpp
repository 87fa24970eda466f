#include "codegen/tidy.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

bool may_set(const Stmt& stmt, const Variable& variable) {
  bool found = false;
  visit_exprs(stmt, [&](const Expr& expr) {
    found = found || ((is_store(expr) || expr->kind == ExprKind::Verbatim) &&
                      mentions(is_store(expr) ? expr->operands[0] : expr, variable));
  });
  return found;
}

/// An `if` without `else` on a plain variable or its negation, which the branch leaves alone.
bool is_flag_test(const Stmt& stmt) {
  if (stmt->kind != StmtKind::If || !stmt->children[1]->children.empty()) return false;
  const Expr& test = stmt->condition;
  const Variable& flag =
      (test->kind == ExprKind::Unary && test->text == "!" ? test->operands[0] : test)->variable;
  return flag && flag->storage == Storage::Local && !flag->is_addressed && !flag->type->is_volatile &&
         !may_set(stmt, flag);
}

Stmt with_tests_joined(const Stmt& statements) {
  std::vector<Stmt> joined;
  for (const Stmt& stmt : statements->children) {
    if (!joined.empty() && is_flag_test(joined.back()) && is_flag_test(stmt) &&
        equal(joined.back()->condition, stmt->condition))
      joined.back() =
          if_then(stmt->condition, with_tests_joined(block({joined.back()->children[0], stmt->children[0]})));
    else
      joined.push_back(stmt);
  }
  return block(joined);
}

/// The variable whose own storage a whole statement assigns to.
Variable assigned_by(const Stmt& stmt) {
  if (stmt->kind != StmtKind::Expression || !is_store(stmt->value)) return nullptr;
  Expr target = stmt->value->operands[0];
  while (target->kind == ExprKind::Member ||
         (target->kind == ExprKind::Index && target->operands[0]->type->kind == TypeKind::Array))
    target = target->operands[0];
  return target->type->is_volatile ? nullptr : target->variable;
}

/// How often the code reads each variable that it mentions.
std::map<Variable, int> reads_in(const Stmt& code) {
  std::map<Variable, int> counts;
  visit_exprs(code, [&](const Expr& expr) {
    if (expr->variable) ++counts[expr->variable];
  });
  visit_stmts(code, [&](const Stmt& stmt) {
    const Variable target = assigned_by(stmt);
    if (target && !has_side_effects(stmt->value->operands[0])) --counts[target];
  });
  return counts;
}

bool declares(const Stmt& stmt, const Variable& variable) {
  return stmt->kind == StmtKind::Declare && stmt->variable == variable;
}

/// Keeps only the side effects of the variable's declaration and of the stores to it.
Stmt without_variable(const Stmt& code, const Variable& variable) {
  return rewrite_stmts(code, [&](const Stmt& stmt) {
    if (!declares(stmt, variable) && assigned_by(stmt) != variable) return stmt;
    const Expr value = declares(stmt, variable)                ? stmt->value
                       : stmt->value->kind == ExprKind::Assign ? stmt->value->operands[1]
                                                               : nullptr;
    return has_side_effects(value) ? evaluate(cast(void_type(), value)) : block({});
  });
}

/// Copies of a loop's body declare the same variable, so each declaration is judged by its own scope.
Stmt without_unread_declarations(const Stmt& statements) {
  std::vector<Stmt> kept = statements->children;
  std::map<Stmt, std::map<Variable, int>> known;
  const auto reads = [&](const Stmt& stmt, const Variable& variable) {
    const auto [entry, is_new] = known.try_emplace(stmt);
    if (is_new) entry->second = reads_in(stmt);
    return entry->second[variable] > 0;
  };
  for (auto first = kept.end(); first != kept.begin();) {
    if ((*--first)->kind != StmtKind::Declare) continue;
    const Variable variable = (*first)->variable;
    const auto end =
        std::find_if(first + 1, kept.end(), [&](const Stmt& stmt) { return declares(stmt, variable); });
    if (std::none_of(first, end, [&](const Stmt& stmt) { return reads(stmt, variable); }))
      std::transform(first, end, first, [&](const Stmt& stmt) { return without_variable(stmt, variable); });
  }
  return kept == statements->children ? statements : with_children(statements, block(kept)->children);
}

bool does_nothing(const Stmt& stmt) {
  const auto is_empty = [](const Stmt& child) { return child->children.empty(); };
  const bool is_pure =
      stmt->kind == StmtKind::Range || (stmt->kind == StmtKind::If && !has_side_effects(stmt->condition));
  return is_pure && std::ranges::all_of(stmt->children, is_empty);
}

bool is_scalar(const Type& type) {
  return is_arithmetic(type) || type->kind == TypeKind::Pointer || type->kind == TypeKind::Vector;
}

void initialise(std::vector<Stmt>& statements, std::size_t position) {
  const Variable variable = statements[position]->variable;
  const auto first = std::find_if(statements.begin() + static_cast<long>(position), statements.end(),
                                  [&](const Stmt& stmt) { return mentions(stmt, variable); });
  const Expr store =
      first != statements.end() && (*first)->kind == StmtKind::Expression ? (*first)->value : nullptr;
  if (store && store->kind == ExprKind::Assign && store->text == "=" &&
      store->operands[0]->variable == variable && !mentions(store->operands[1], variable)) {
    *first = declare(variable, store->operands[1]);
    statements[position] = block({});
  } else if (is_scalar(variable->type)) {
    statements[position] = declare(
        variable, variable->type->kind == TypeKind::Vector ? constant("{0}", variable->type) : integer(0));
  }
}

/// `int j = start; for (; ...)` becomes one statement if nothing after the loop uses j.
void move_into_header(std::vector<Stmt>& statements, std::size_t position) {
  const Stmt& declaration = statements[position - 1];
  const Stmt& loop = statements[position];
  if (declaration->kind != StmtKind::Declare || loop->kind != StmtKind::For || loop->init ||
      !mentions(loop->value, declaration->variable))
    return;
  const auto uses_it = [&](const Stmt& stmt) { return mentions(stmt, declaration->variable); };
  if (std::any_of(statements.begin() + static_cast<long>(position) + 1, statements.end(), uses_it)) return;
  StmtNode node = *loop;
  node.init = declaration;
  statements[position] = make_stmt(std::move(node));
  statements[position - 1] = block({});
}

}  // namespace

Stmt with_tests_hoisted(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& stmt) {
    if (stmt->kind == StmtKind::Block) return with_tests_joined(stmt);
    if (stmt->kind != StmtKind::Range || stmt->children[0]->children.size() != 1) return stmt;
    const Stmt& test = stmt->children[0]->children[0];
    return is_flag_test(test) && !mentions(test->condition, stmt->variable)
               ? if_then(test->condition, with_children(stmt, {test->children[0]}))
               : stmt;
  });
}

Stmt without_unread_variables(const Stmt& code) {
  // A block that starts a `for` is no scope, so blocks are reached through the statements that hold them.
  const Stmt tidied = without_unread_declarations(rewrite_stmts(code, [](const Stmt& stmt) {
    if (does_nothing(stmt)) return block({});
    std::vector<Stmt> children = stmt->children;
    std::ranges::transform(children, children.begin(), without_unread_declarations);
    return with_children(stmt, std::move(children));
  }));
  return tidied == code ? code : without_unread_variables(tidied);
}

Stmt with_initialisers(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& stmt) {
    if (stmt->kind != StmtKind::Block) return stmt;
    std::vector<Stmt> statements = stmt->children;
    for (std::size_t k = 0; k < statements.size(); ++k)
      if (statements[k]->kind == StmtKind::Declare && !statements[k]->value &&
          statements[k]->variable->type->kind != TypeKind::Array)
        initialise(statements, k);
    for (std::size_t k = 1; k < statements.size(); ++k) move_into_header(statements, k);
    return block(statements);
  });
}

Stmt with_array_assignments_spelt(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& stmt) {
    const Expr& store = stmt->value;
    if (stmt->kind != StmtKind::Expression || store->kind != ExprKind::Assign ||
        store->type->kind != TypeKind::Array)
      return stmt;
    const std::string text = "__builtin_memcpy($0, $1, sizeof(" + declaration_to_c(store->type, "") + "))";
    ExprNode copy = *verbatim(text, void_type(), store->operands);
    copy.callee = std::make_shared<const Callee>(Callee{.name = "", .effects = Effects::Stream});
    return evaluate(make_expr(std::move(copy)));
  });
}

}  // namespace floe
