#include "codegen/extents.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

/// The first and the last of the cells that `cells` gives for the subscripts in `rows`.
std::pair<Expr, Expr> ends_of_cells(const Kernel& kernel, const Array& array, const isl::map& cells) {
  const int rows = domain_rank(cells);
  const std::vector<Variable> counters(array->subscripts.begin(), array->subscripts.begin() + rows);
  const auto element_at = [&](const isl::pw_multi_aff& cell) {
    Expr element = array->element;
    for (int k = rows; k < array->rank(); ++k)
      element = substitute_index(element, array->subscripts[k],
                                 value_expr(cell.at(k - rows), names_of(kernel.parameters), counters));
    return element;
  };
  return {element_at(cells.lexmin_pw_multi_aff()), element_at(cells.lexmax_pw_multi_aff())};
}

/// Where rows may overlap or run backwards, the order of subscripts is not that of addresses. Each term of
/// the flat subscript then has its own extremes.
std::pair<Expr, Expr> ends_of_box(const Kernel& kernel, const Array& array, const isl::map& cells) {
  const IslNames names = names_of(kernel.parameters);
  Expr first = integer(0);
  Expr last = integer(0);
  for (int k = 0; k < array->rank(); ++k) {
    const auto term_at = [&](const isl::pw_aff& value) {
      Expr term = array->element->operands[1];
      for (int other = 0; other < array->rank(); ++other)
        term = substitute_index(term, array->subscripts[other],
                                other == k ? value_expr(value, names) : integer(0));
      return term;
    };
    const Expr low = term_at(least_output(cells, k));
    const Expr high = term_at(greatest_output(cells, k));
    const bool is_innermost = k + 1 == array->rank();
    first = index_add(first, is_innermost ? low : index_min(low, high));
    last = index_add(last, is_innermost ? high : index_max(low, high));
  }
  return {subscript(array->element->operands[0], first), subscript(array->element->operands[0], last)};
}

/// If data decide whether the source follows the pointers to an element, any of them may be null.
Expr if_reachable(const Kernel& kernel, const Array& array, const Expr& element, const Expr& span) {
  const auto is_uncertain = [&](const Access& access) { return access.array == array && !access.is_certain; };
  std::vector<Expr> pointers;
  for (Expr part = element; !part->operands.empty(); part = part->operands[0])
    if (part->operands[0]->type->kind == TypeKind::Pointer) pointers.push_back(part->operands[0]);
  const bool is_plain = pointers.empty() || (pointers.size() == 1 && element->kind == ExprKind::Index);
  if (is_plain || std::ranges::none_of(*kernel.source_accesses, is_uncertain)) return span;
  Expr test = pointers.back();
  for (auto pointer = pointers.rbegin() + 1; pointer != pointers.rend(); ++pointer)
    test = binary("&&", test, *pointer);
  return conditional(test, span, empty_span());
}

}  // namespace

Expr span_of_cells(const Kernel& kernel, const Array& array, const isl::map& cells) {
  const auto [first, last] =
      array->has_overlapping_rows ? ends_of_box(kernel, array, cells) : ends_of_cells(kernel, array, cells);
  return if_reachable(kernel, array, first, span_between(first, last));
}

Expr span_of_set(const Kernel& kernel, const Array& array, const isl::set& cells) {
  if (cells.is_empty()) return empty_span();
  const Expr span = span_of_cells(kernel, array, as_relation(cells, 0));
  if (kernel.context.is_subset(cells.params())) return span;
  return conditional(test_expr(cells.params(), kernel.context, names_of(kernel.parameters)), span,
                     empty_span());
}

}  // namespace floe
