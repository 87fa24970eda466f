#include "codegen/lower/leading_rows.h"

#include <algorithm>
#include <cmath>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"

namespace floe::lower {
namespace {

/// Stands for every size and counter: far more than any stencil's radius.
constexpr double kTypicalSize = 1000;

double typical_value(const Expr& index) {
  if (index->kind == ExprKind::Integer) return static_cast<double>(index->value);
  if (index->kind == ExprKind::Cast || index->kind == ExprKind::Convert)
    return typical_value(index->operands[0]);
  const std::string& op = index->text;
  if (index->kind == ExprKind::Unary && op == "-") return -typical_value(index->operands[0]);
  if (index->kind != ExprKind::Binary || (op != "+" && op != "-" && op != "*")) return kTypicalSize;
  const double left = typical_value(index->operands[0]);
  const double right = typical_value(index->operands[1]);
  return op == "+" ? left + right : op == "-" ? left - right : left * right;
}

}  // namespace

std::vector<bool> are_leading(const std::vector<Expr>& offsets, const std::vector<Stmt>& around) {
  std::vector<bool> leading(offsets.size(), true);
  double plane = 1;
  std::int64_t step = 0;
  for (const Stmt& loop : around) {
    const Expr next =
        substitute_index(offsets.front(), loop->variable, index_add(reference(loop->variable), 1));
    const double stride = typical_value(next) - typical_value(offsets.front());
    if (stride <= 1 || stride < plane || loop->step < 0) continue;
    plane = stride;
    step = loop->step;
  }
  std::vector<double> planes;
  for (const Expr& offset : offsets)
    planes.push_back(std::round((typical_value(offset) - typical_value(offsets.front())) / plane));
  const double foremost = std::ranges::max(planes);
  for (std::size_t k = 0; step > 0 && k < planes.size(); ++k)
    leading[k] = foremost - planes[k] < static_cast<double>(step);
  return leading;
}

}  // namespace floe::lower
