#include "polyhedral/extract/block_copies.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/digits.h"
#include "polyhedral/extract/pointer_tables.h"

namespace floe {
namespace {

bool calls(const Expr& expr, const std::string& name) {
  return expr->kind == ExprKind::Call && expr->callee->is_library && expr->operands.size() == 3 &&
         (expr->callee->name == name || expr->callee->name == "__builtin_" + name);
}

/// `&a[0][0]` is `a`, whose type tells the length of the rows.
Expr whole_array(const Expr& argument) {
  const Expr pointer = uncast_pointer(argument);
  if (pointer->kind != ExprKind::Unary || pointer->text != "&") return pointer;
  const auto is_first = [](const Expr& part) {
    return part->kind == ExprKind::Index && unconverted(part->operands[1])->kind == ExprKind::Integer &&
           unconverted(part->operands[1])->value == 0;
  };
  if (!is_first(pointer->operands[0])) return pointer;
  Expr array = pointer->operands[0]->operands[0];
  while (array->type->kind == TypeKind::Array && is_first(array)) array = array->operands[0];
  return array;
}

/// What a pointer leads to: rows of these extents, outermost first, of such cells.
struct Rows {
  std::vector<Product> extents;
  Type cell;
};

std::optional<Rows> rows_behind(const Expr& pointer) {
  Rows rows{{}, pointer->type->element};
  for (; rows.cell && rows.cell->kind == TypeKind::Array && rows.cell->extent; rows.cell = rows.cell->element)
    rows.extents.push_back(product_of(rows.cell->extent));
  // Assigning any other type need not copy every byte.
  const bool is_number = rows.cell && (is_integer(rows.cell) || rows.cell->kind == TypeKind::Floating) &&
                         rows.cell->bytes <= 8 && !rows.cell->is_volatile;
  return is_number ? std::optional(rows) : std::nullopt;
}

/// A nest evaluates the call's arguments again and again, so it must not be able to change them.
bool may_read_cells(const Expr& argument, const Type& cell) {
  return contains(argument, [&](const Expr& part) {
    const bool is_element =
        part->kind == ExprKind::Index || (part->kind == ExprKind::Unary && part->text == "*");
    return (is_element && same_type(part->type, cell)) || part->type->is_union || part->callee;
  });
}

/// How deep the deepest loop lies whose test shares a variable with the extent.
int deepest_use(const Stmt& stmt, const Expr& extent, int depth = 0) {
  const bool is_loop = stmt->kind == StmtKind::For;
  const auto is_tested = [&](const Expr& part) {
    return part->variable && mentions(stmt->condition, part->variable);
  };
  int deepest = is_loop && contains(extent, is_tested) ? depth : 0;
  for (const Stmt& child : stmt->children)
    deepest = std::max(deepest, deepest_use(child, extent, depth + (is_loop ? 1 : 0)));
  return deepest;
}

/// The sides of a flat grid of `count` cells. Any order of the factors copies the same cells, and that of the
/// program's own loops gives subscripts like theirs.
std::vector<Product> sides_of(Product count, const Stmt& code) {
  if (count.factors.size() < 2) return {count};
  std::ranges::stable_sort(count.factors, {}, [&](const Expr& factor) { return deepest_use(code, factor); });
  std::vector<Product> sides;
  for (const Expr& factor : count.factors) sides.push_back({sides.empty() ? count.constant : 1, {factor}});
  return sides;
}

class CopyNest {
 public:
  /// The first `flat` extents share one subscript.
  CopyNest(Stmt call, std::vector<Product> extents, std::size_t flat)
      : call_(std::move(call)), extents_(std::move(extents)), flat_(flat) {
    for (std::size_t k = 1; k <= extents_.size(); ++k)
      counters_.push_back(make_variable("copy_" + std::to_string(k), index_type()));
  }

  [[nodiscard]] Expr cell_of(const Expr& array) const {
    Expr position = reference(counters_[0]);
    for (std::size_t k = 1; k < flat_; ++k)
      position = binary("+", binary("*", position, extents_[k].as(index_type())), reference(counters_[k]));
    Expr cell = subscript(array, position);
    for (std::size_t k = flat_; k < counters_.size(); ++k) cell = subscript(cell, reference(counters_[k]));
    ExprNode located = *cell;
    located.location = array->location;
    return make_expr(std::move(located));
  }

  Stmt around(const Expr& assignment, std::map<Variable, Premise>& premises) const {
    StmtNode node = *call_;
    node.value = assignment;
    Stmt code = make_stmt(std::move(node));
    Premise premise{{}, "the size of a copy has a negative factor"};
    for (std::size_t k = counters_.size(); k-- > 0;) {
      const Expr counter = reference(counters_[k]);
      code = make_stmt({.kind = StmtKind::For,
                        .value = unary("++", counter),
                        .condition = binary("<", counter, extents_[k].as(index_type())),
                        .init = declare(counters_[k], convert(index_type(), integer(0))),
                        .children = {block({code})},
                        .location = call_->location});
      for (const Expr& factor : extents_[k].factors)
        if (factor->type->is_signed)
          premise.conditions.push_back(binary(">=", factor, convert(factor->type, integer(0))));
    }
    // Two negative factors would make a size, but no iterations.
    if (premise.conditions.size() > 1) premises[counters_[0]] = std::move(premise);
    return code;
  }

 private:
  Stmt call_;
  std::vector<Product> extents_;
  std::size_t flat_;
  std::vector<Variable> counters_;
};

Stmt as_nest(const Stmt& call, Nested& source) {
  const std::vector<Expr>& arguments = call->value->operands;
  const Expr target = whole_array(arguments[0]);
  const auto rows = rows_behind(target);
  if (!rows) return call;
  const bool is_copy = calls(call->value, "memcpy");
  const Expr origin = is_copy ? whole_array(arguments[1]) : unconverted(arguments[1]);
  const auto other = is_copy ? rows_behind(origin) : std::nullopt;
  const bool fits = is_copy ? other && same_type(other->cell, rows->cell) && other->extents == rows->extents
                            : origin->kind == ExprKind::Integer && origin->value == 0;
  Product row{rows->cell->bytes};
  for (const Product& extent : rows->extents) row = row.times(extent);
  const auto count = product_of(arguments[2]).over(row);
  if (!fits || !count) return call;
  for (const Expr& argument : {target, origin, arguments[2]}) {
    const bool is_address = argument->kind == ExprKind::Unary && argument->text == "&";
    if (has_side_effects(argument) || (is_address && argument->operands[0]->kind != ExprKind::Index))
      return call;
    for (const Expr& part : is_address ? argument->operands[0]->operands : std::vector{argument})
      if (may_read_cells(part, rows->cell)) return call;
  }
  std::vector<Product> extents = sides_of(*count, source.code);
  const std::size_t flat = extents.size();
  extents.append_range(rows->extents);
  const CopyNest nest(call, extents, flat);
  return nest.around(
      assign("=", nest.cell_of(target), is_copy ? nest.cell_of(origin) : convert(rows->cell, origin)),
      source.premises);
}

}  // namespace

bool is_block_copy(const Stmt& stmt) {
  return stmt->kind == StmtKind::Expression && (calls(stmt->value, "memcpy") || calls(stmt->value, "memset"));
}

Nested with_copy_nests(Nested source, const std::set<std::size_t>& offsets) {
  source.code = rewrite_stmts(source.code, [&](const Stmt& stmt) {
    return offsets.contains(stmt->location.offset) && is_block_copy(stmt) ? as_nest(stmt, source) : stmt;
  });
  return source;
}

}  // namespace floe
