#include "polyhedral/extract/control.h"

#include <algorithm>
#include <span>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "ast/update.h"

namespace floe {
namespace {

std::optional<std::int64_t> constant_value(const Expr& expr) {
  const Expr bare = unconverted(expr);
  if (bare->kind == ExprKind::Integer)
    return std::abs(bare->value) <= INT32_MAX ? std::optional(bare->value) : std::nullopt;
  if (bare->operands.empty() || !bare->type->is_signed) return std::nullopt;
  const auto first = constant_value(bare->operands.front());
  const auto last = constant_value(bare->operands.back());
  if (!first || !last) return std::nullopt;
  if (bare->kind == ExprKind::Unary && bare->text == "-") return -*first;
  if (bare->kind != ExprKind::Binary) return std::nullopt;
  if (bare->text == "*") return constant_value(integer(*first * *last));
  if (bare->text == "+" || bare->text == "-")
    return constant_value(integer(bare->text == "+" ? *first + *last : *first - *last));
  return std::nullopt;
}

Stmt while_as_for(const Stmt& loop) {
  std::vector<Stmt> body = loop->children[0]->children;
  if (loop->value || !loop->condition || body.empty() || body.back()->kind != StmtKind::Expression)
    return loop;
  const auto increment = as_increment(body.back()->value);
  if (!increment || !mentions(loop->condition, increment->variable) ||
      jumps_out(loop->children[0], StmtKind::Continue))
    return loop;
  StmtNode node = *loop;
  node.value = body.back()->value;
  body.pop_back();
  node.children = {block(body)};
  return make_stmt(std::move(node));
}

/// Only for a variable: storing an unchanged value into an array would be a write that the source lacks.
Stmt if_as_update(const Stmt& stmt) {
  const std::vector<Stmt>& then = stmt->children[0]->children;
  if (then.size() != 1 || !stmt->children[1]->children.empty() || then[0]->kind != StmtKind::Expression)
    return stmt;
  const Expr& store = then[0]->value;
  if (store->kind != ExprKind::Assign || store->text != "=" || !store->operands[0]->variable) return stmt;
  const Expr& target = store->operands[0];
  const Expr update =
      with_operands(store, {target, conditional(stmt->condition, store->operands[1], target)});
  const bool is_plain = store->operands[1]->kind != ExprKind::Convert && as_update(update);
  return is_plain ? evaluate(update) : stmt;
}

/// The statements followed by `rest`, which runs unless they continue.
Stmt followed_by(std::span<const Stmt> statements, const Stmt& rest) {
  if (statements.empty()) return rest;
  const Stmt& first = statements.front();
  if (first->kind == StmtKind::Continue) return block({});
  const Stmt after = followed_by(statements.subspan(1), rest);
  if (!jumps_out(first, StmtKind::Continue)) return block({first, after});
  return with_children(first, {followed_by(first->children[0]->children, after),
                               followed_by(first->children[1]->children, after)});
}

}  // namespace

std::optional<Increment> as_increment(const Expr& expr) {
  if (!is_store(expr) || !expr->operands[0]->variable || !is_integer(expr->operands[0]->type))
    return std::nullopt;
  const Variable& variable = expr->operands[0]->variable;
  const auto by = [&](char op, std::optional<std::int64_t> amount) {
    const bool is_step = (op == '+' || op == '-') && amount && *amount != 0;
    return is_step ? std::optional(Increment{variable, op == '+' ? *amount : -*amount}) : std::nullopt;
  };
  if (expr->kind != ExprKind::Assign) return by(expr->text[0], 1);
  if (expr->text != "=") return by(expr->text[0], constant_value(expr->operands[1]));
  const Expr sum = unconverted(expr->operands[1]);
  if (sum->kind != ExprKind::Binary) return std::nullopt;
  if (unconverted(sum->operands[0])->variable == variable)
    return by(sum->text[0], constant_value(sum->operands[1]));
  return sum->text == "+" && unconverted(sum->operands[1])->variable == variable
             ? by('+', constant_value(sum->operands[0]))
             : std::nullopt;
}

std::vector<Expr> comma_parts(const Expr& expr) {
  if (!expr) return {};
  if (expr->kind != ExprKind::Binary || expr->text != ",") return {expr};
  std::vector<Expr> parts = comma_parts(expr->operands[0]);
  std::ranges::copy(comma_parts(expr->operands[1]), std::back_inserter(parts));
  return parts;
}

bool is_loop(const Stmt& stmt) { return stmt->kind == StmtKind::For || stmt->kind == StmtKind::DoWhile; }

bool jumps_out(const Stmt& stmt, StmtKind kind) {
  return stmt->kind == kind || (!is_loop(stmt) && std::ranges::any_of(stmt->children, [&](const Stmt& child) {
           return jumps_out(child, kind);
         }));
}

bool is_used_outside_its_loops(const Stmt& stmt, const Variable& variable) {
  if (stmt->kind == StmtKind::For && stmt->init) {
    const Stmt init = block({stmt->init});
    const auto starts_afresh = [&](const Stmt& part) {
      const Expr& store = part->value;
      return store && store->text == "=" && store->kind == ExprKind::Assign &&
             store->operands[0]->variable == variable && !mentions(store->operands[1], variable);
    };
    if (init->children.size() == 1 && starts_afresh(init->children[0])) return false;
  }
  const auto inside = [&](const Stmt& part) { return is_used_outside_its_loops(part, variable); };
  return mentions(stmt->condition, variable) || mentions(stmt->value, variable) ||
         mentions(stmt->init, variable) || std::ranges::any_of(stmt->children, inside);
}

Stmt with_idioms_rewritten(const Stmt& region) {
  return rewrite_stmts(region, [](const Stmt& stmt) {
    if (stmt->kind == StmtKind::For) return while_as_for(stmt);
    return stmt->kind == StmtKind::If ? if_as_update(stmt) : stmt;
  });
}

Stmt without_continue(const Stmt& body) {
  // Each `continue` nested in an `if` that may also fall through doubles what follows.
  constexpr int kMostContinues = 8;
  if (!jumps_out(body, StmtKind::Continue)) return body;
  int continues = 0;
  visit_stmts(body, [&](const Stmt& stmt) { continues += stmt->kind == StmtKind::Continue ? 1 : 0; });
  return continues > kMostContinues ? nullptr : block({followed_by(body->children, block({}))});
}

}  // namespace floe
