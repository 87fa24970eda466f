#include "codegen/inspected_data.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/names.h"
#include "polyhedral/extract/path.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

/// The lvalue's value, or 0 if a pointer on the way to it is null.
Expr unless_null(const Expr& lvalue) {
  Expr value = lvalue;
  for (Expr part = lvalue; !part->operands.empty(); part = part->operands[0])
    if (part->operands[0]->type->kind == TypeKind::Pointer)
      value = conditional(part->operands[0], value, integer(0));
  return value;
}

/// The same, or 0 at sizes where the source follows no pointer from the lvalue's variable.
Expr where_reached(const Kernel& kernel, const Expr& lvalue) {
  if (lvalue->operands.empty()) return lvalue;
  isl::set sizes = all_parameters().complement();
  for (const Access& access : *kernel.source_accesses)
    if (access.array->root == root_variable(lvalue)) sizes = sizes.unite(access.cells.domain().params());
  sizes = sizes.coalesce();
  if (sizes.is_empty() || is_universe(sizes)) return unless_null(lvalue);
  return conditional(test_expr(sizes, all_parameters(), names_of(kernel.parameters)), unless_null(lvalue),
                     integer(0));
}

class Reader {
 public:
  explicit Reader(const Kernel& kernel) : kernel_(kernel) {
    const Inspector& inspector = *kernel.inspector;
    for (const InspectorStep& step : inspector.steps)
      variables_.insert_range(free_variables(block(step.parts)));
    variables_.erase(inspector.memory);
    for (const Variable& result : inspector.results) variables_.erase(result);
    for (const InspectorStep& step : inspector.steps) {
      if (step.copied) continue;
      visit_stmts(block(step.parts), [&](const Stmt& stmt) {
        for (const Expr& expr : {stmt->value, stmt->condition, stmt->limit}) walk(expr, true, data.pattern);
      });
    }
    for (const Expr& value : inspector.values) walk(value, true, data.values);
  }

  InspectedData data;

 private:
  void add_scalar(const Expr& lvalue) {
    const Expr value = where_reached(kernel_, lvalue);
    if (std::ranges::none_of(data.scalars, [&](const Expr& known) { return equal(known, value); }))
      data.scalars.push_back(value);
  }

  void walk(const Expr& expr, bool is_read, std::set<std::string>& arrays) {
    if (!expr) return;
    if (!is_lvalue(expr) || !variables_.contains(root_variable(expr))) {
      const bool takes_addresses =
          (expr->kind == ExprKind::Unary && expr->text == "&") || (expr->callee && expr->type == span_type());
      for (const Expr& operand : expr->operands) walk(operand, !takes_addresses, arrays);
      return;
    }
    Expr base;  // What the first subscript is applied to.
    for (Expr part = expr; is_lvalue(part) && !part->operands.empty(); part = part->operands[0]) {
      if (part->kind != ExprKind::Index) continue;
      walk(part->operands[1], true, data.pattern);
      base = part->operands[0];
    }
    if (!is_read) return;
    if (base) arrays.insert(array_text(expr));
    const bool is_fixed = base && is_lvalue(base) && base->type->kind == TypeKind::Pointer;
    if (is_fixed || (!base && is_arithmetic(expr->type))) add_scalar(base ? base : expr);
  }

  const Kernel& kernel_;
  std::set<Variable> variables_;  ///< The program's, and the parameters.
};

}  // namespace

std::string array_text(const Expr& element) {
  std::string text;
  int depth = 0;
  for (const char letter : to_c(element)) {
    if (letter == ']') --depth;
    if (depth == 0) text += letter;
    if (letter == '[') ++depth;
  }
  while (text.ends_with("[]")) text.resize(text.size() - 2);
  return text;
}

bool InspectedData::have_values_a_say() const {
  return std::ranges::any_of(values, [&](const std::string& array) { return pattern.contains(array); });
}

InspectedData inspected_data(const Kernel& kernel) { return Reader(kernel).data; }

}  // namespace floe
