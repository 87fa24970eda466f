#include "codegen/lower/leading_rows.h"

#include <cmath>
#include <map>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"

namespace floe::lower {
namespace {

/// Stands for every size and counter: far more than any stencil's radius.
constexpr double kTypicalSize = 1000;

double typical_value(const Expr& index) {
  if (index->kind == ExprKind::Integer) return static_cast<double>(index->value);
  if (is_conversion(index)) return typical_value(index->operands[0]);
  const std::string& op = index->text;
  if (index->kind == ExprKind::Unary && op == "-") return -typical_value(index->operands[0]);
  if (index->kind != ExprKind::Binary || (op != "+" && op != "-" && op != "*")) return kTypicalSize;
  const double left = typical_value(index->operands[0]);
  const double right = typical_value(index->operands[1]);
  return op == "+" ? left + right : op == "-" ? left - right : left * right;
}

/// The loops that move the references across rows, by the distance in cells of one iteration, with their
/// steps.
std::map<double, std::int64_t, std::greater<>> crossings(const Expr& offset,
                                                         const std::vector<Stmt>& around) {
  std::map<double, std::int64_t, std::greater<>> steps;
  for (const Stmt& loop : around) {
    const Expr next = substitute_index(offset, loop->variable, index_add(reference(loop->variable), 1));
    const double stride = typical_value(next) - typical_value(offset);
    if (stride > 1 && loop->step > 0) steps[stride] = loop->step;
  }
  return steps;
}

}  // namespace

std::vector<bool> are_leading(const std::vector<Expr>& offsets, const std::vector<Stmt>& around) {
  std::vector<bool> leading(offsets.size(), true);
  std::vector<double> cells;
  for (const Expr& offset : offsets) cells.push_back(typical_value(offset) - typical_value(offsets.front()));
  double outer = INFINITY;
  for (const auto& [stride, step] : crossings(offsets.front(), around)) {
    // Planes first, and then the rows within each plane.
    const auto is_behind = [&](std::size_t own, std::size_t other) {
      return leading[other] && std::round(cells[other] / outer) == std::round(cells[own] / outer) &&
             std::round(cells[other] / stride) - std::round(cells[own] / stride) >= static_cast<double>(step);
    };
    for (std::size_t own = 0; own < cells.size(); ++own)
      for (std::size_t other = 0; other < cells.size(); ++other)
        leading[own] = leading[own] && !is_behind(own, other);
    outer = stride;
  }
  return leading;
}

}  // namespace floe::lower
