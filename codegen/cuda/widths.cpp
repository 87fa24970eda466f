#include "codegen/cuda/widths.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/cuda/dialect.h"

namespace floe::cuda {
namespace {

bool counts(const Expr& expr) { return expr->type == index_type() || expr->type->name == index_type()->name; }

Type wide_type() {
  static const Type kWide = cuda_type(integer_type(8, true));
  return kWide;
}

Expr made_wide(const Expr& index) {
  const Expr& bare = is_conversion(index) ? index->operands[0] : index;
  return make_expr({.kind = ExprKind::Cast, .type = wide_type(), .operands = {bare}});
}

Expr with_wide_operands(const Expr& expr) {
  ExprNode node = *expr;
  const auto is_wide = [](const Expr& operand) { return operand->type == wide_type(); };
  if (counts(expr) && expr->kind != ExprKind::Index) {
    if (is_binary(expr, {"*"}) && std::ranges::none_of(node.operands, is_wide) &&
        std::ranges::none_of(node.operands,
                             [](const Expr& factor) { return index_constant(factor).has_value(); }))
      node.operands[0] = made_wide(node.operands[0]);
    if (std::ranges::any_of(node.operands, is_wide)) node.type = wide_type();
  } else if (expr->kind == ExprKind::Convert && is_integer(expr->type) && counts(node.operands[0])) {
    node.kind = ExprKind::Cast;
  } else if (!is_conversion(expr) && expr->kind != ExprKind::Index && !is_comparison(expr) &&
             !is_store(expr) && !(expr->callee && expr->callee->helper)) {
    for (Expr& operand : node.operands)
      if (counts(operand)) operand = made_wide(operand);
  }
  return make_expr(std::move(node));
}

/// Bounds on magnitudes, given one for the sizes.
class Magnitudes {
 public:
  Magnitudes(const std::set<Variable>& sizes, double limit) {
    for (const Variable& size : sizes) known_[size] = limit;
  }

  /// The largest of any index in the code.
  double largest_in(const Stmt& code) {
    visit_stmts(code, [&](const Stmt& stmt) {
      if (stmt->kind == StmtKind::Range)
        known_[stmt->variable] =
            note(std::max(of(stmt->value), of(stmt->limit)) + std::abs(static_cast<double>(stmt->step)));
      if (stmt->kind == StmtKind::Declare && stmt->value && stmt->variable->type->is_const)
        known_.try_emplace(stmt->variable, of(stmt->value));
      for (const Expr& expr : {stmt->value, stmt->condition})
        floe::visit(expr, [&](const Expr& part) { note(counts(part) ? of(part) : 0); });
    });
    return largest_;
  }

 private:
  double note(double magnitude) {
    largest_ = std::max(largest_, magnitude);
    return magnitude;
  }

  [[nodiscard]] double of(const Expr& expr) const {
    const std::vector<Expr>& operands = expr->operands;
    if (expr->kind == ExprKind::Integer) return std::abs(static_cast<double>(expr->value));
    if (known_.contains(expr->variable)) return known_.at(expr->variable);
    if (is_comparison(expr) || is_logical(expr)) return 1;
    if (expr->type->bytes < int_type()->bytes) return std::exp2(8.0 * static_cast<double>(expr->type->bytes));
    if (!counts(expr) || operands.empty() || expr->kind == ExprKind::Index) return INFINITY;
    if (is_binary(expr, {"+", "-"})) return of(operands[0]) + of(operands[1]);
    if (is_binary(expr, {"*"})) return of(operands[0]) * of(operands[1]);
    double most =
        0;  // Quotients, remainders, extremes, choices and conversions are no larger than an operand.
    for (const Expr& operand : operands) most = std::max(most, of(operand));
    return most;
  }

  std::map<Variable, double> known_;
  double largest_ = 0;
};

}  // namespace

Stmt with_wide_values(const Stmt& code) {
  return map_exprs(code, [](const Expr& expr) { return rewrite(expr, with_wide_operands); });
}

std::optional<std::int64_t> limit_for_narrow_indices(const Stmt& code, const std::set<Variable>& sizes) {
  for (std::int64_t limit = 1 << 30; limit >= 1 << 16; limit /= 2)
    if (Magnitudes(sizes, static_cast<double>(limit)).largest_in(code) < INT32_MAX) return limit;
  return std::nullopt;
}

}  // namespace floe::cuda
