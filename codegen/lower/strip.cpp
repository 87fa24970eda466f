#include "codegen/lower/strip.h"

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/copies.h"

namespace floe::lower {
namespace {

Expr extremum(bool is_max, const Expr& a, const Expr& b) {
  if (!a) return b;
  return is_max ? index_max(a, b) : index_min(a, b);
}

/// The greatest or the least value that a bound takes along the strip.
Expr extreme_along(const Strip& strip, const Expr& bound, bool is_max) {
  Expr result;
  for (const Expr& operand : is_max ? max_operands(bound) : min_operands(bound))
    for (int iteration = 0; iteration < strip.width; ++iteration)
      result = extremum(is_max, result, strip.at(operand, iteration));
  return result;
}

/// The edges of a triangle are short, so code for speed would only make them long.
Stmt edge(const Stmt& loop, const Expr& first, const Expr& limit) {
  const Stmt piece = edited(loop, [&](StmtNode& node) {
    node.value = first;
    node.limit = limit;
    node.marks = {};
  });
  return rewrite_stmts(piece, [](const Stmt& part) {
    if (part->kind != StmtKind::Range) return part;
    return edited(part, [](StmtNode& node) {
      node.marks = {.parallel = node.marks.parallel, .schedule = node.marks.schedule};
    });
  });
}

void collect_loops(const Stmt& stmt, std::map<int, std::vector<Stmt>>& pieces) {
  if (stmt->kind == StmtKind::Range && stmt->loop != 0) pieces[stmt->loop].push_back(stmt);
  if (stmt->kind != StmtKind::Block && stmt->kind != StmtKind::If) return;
  for (const Stmt& child : stmt->children) collect_loops(child, pieces);
}

bool is_surely_at_least(const Expr& high, const Expr& low) {
  for (const Expr& a : max_operands(high))
    for (const Expr& b : min_operands(low))
      if (index_constant(index_subtract(a, b)).value_or(-1) >= 0) return true;
  return false;
}

}  // namespace

Expr Strip::at(const Expr& expr, int iteration) const {
  if (iteration == 0) return expr;
  return substitute_index(expr, counter, index_add(reference(counter), iteration * step));
}

Expr Strip::throughout(const Expr& guard) const {
  if (!mentions(guard, counter)) return guard;
  if (guard->kind != ExprKind::Binary) return nullptr;
  const std::string& op = guard->text;
  const Expr& left = guard->operands[0];
  const Expr& right = guard->operands[1];
  if (op == "&&") {
    const Expr first = throughout(left);
    const Expr second = throughout(right);
    return first && second ? binary(op, first, second) : nullptr;
  }
  const bool is_less = op == "<" || op == "<=";
  const auto is_exact = [](const Expr& side) { return is_integer(side->type) && side->type->is_signed; };
  if (!(is_less || op == ">" || op == ">=") || !is_exact(left) || !is_exact(right)) return nullptr;
  const auto slope = index_coefficient(index_subtract(left, right), counter);
  if (!slope) return nullptr;
  const bool fails_last = (*slope * step > 0) == is_less;
  return at(guard, fails_last ? width - 1 : 0);
}

Expr Strip::nowhere(const Expr& guard) const {
  static const std::map<std::string, std::string> kOpposites{
      {"<", ">="}, {"<=", ">"}, {">", "<="}, {">=", "<"}};
  if (guard->kind != ExprKind::Binary || !kOpposites.contains(guard->text)) return nullptr;
  return throughout(binary(kOpposites.at(guard->text), guard->operands[0], guard->operands[1]));
}

TriangleTest::TriangleTest(const Stmt& body) : writes_(body) {
  visit_stmts(body, [&](const Stmt& part) {
    if (part->kind == StmtKind::Range && (part->marks.jam || part->marks.lanes > 1))
      lockstep_counters_.insert(part->variable);
  });
}

bool TriangleTest::operator()(const Stmt& loop) const {
  // A cut that moved with another lockstep loop's counter would put that loop's iterations out of step.
  const auto is_fixed = [&](const Expr& bound) {
    return writes_.spares(bound) && !mentions_any(bound, lockstep_counters_);
  };
  return std::abs(loop->step) == 1 && is_fixed(loop->value) && is_fixed(loop->limit);
}

Triangle cut_triangle(const Stmt& loop, const Strip& strip) {
  const bool rises = loop->step > 0;
  const Expr first = extreme_along(strip, loop->value, rises);
  const Expr limit = extreme_along(strip, loop->limit, !rises);
  Triangle triangle;
  // The body of an empty loop may be out of bounds in some lane, of which gcc would warn.
  if (!(rises ? is_surely_at_least(first, limit) : is_surely_at_least(limit, first)))
    triangle.common = edited(loop, [&](StmtNode& node) {
      node.value = first;
      node.limit = limit;
    });
  const auto cut = [&](const char* suffix, const Expr& value) {
    const Variable point = make_constant(loop->variable->name + suffix, index_type());
    triangle.cuts = block({triangle.cuts, declare(point, value)});
    return reference(point);
  };
  if (mentions(loop->value, strip.counter))
    triangle.before = edge(loop, loop->value, extremum(!rises, cut("_shared", first), loop->limit));
  if (mentions(loop->limit, strip.counter))
    triangle.after = edge(loop, cut("_rest", extremum(rises, first, limit)), loop->limit);
  return triangle;
}

bool has_moving_pieces(const Stmt& scope, const Variable& counter) {
  std::map<int, std::vector<Stmt>> pieces;
  collect_loops(scope, pieces);
  const auto moves = [&](const Stmt& loop) {
    return mentions(loop->value, counter) || mentions(loop->limit, counter);
  };
  return std::ranges::any_of(pieces, [&](const auto& entry) {
    return entry.second.size() > 1 && std::ranges::any_of(entry.second, moves);
  });
}

}  // namespace floe::lower
