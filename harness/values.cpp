#include "harness/values.h"

#include <algorithm>
#include <cmath>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"

namespace floe::harness {
namespace {

using Number = std::optional<std::int64_t>;

Number apply_unary(const std::string& op, std::int64_t a) {
  if (op == "+") return a;
  if (op == "-") return -a;
  if (op == "~") return ~a;
  if (op == "!") return a == 0;
  return {};
}

Number apply_comparison(const std::string& op, std::int64_t a, std::int64_t b) {
  if (op == "<") return a < b;
  if (op == "<=") return a <= b;
  if (op == ">") return a > b;
  if (op == ">=") return a >= b;
  if (op == "==") return a == b;
  if (op == "!=") return a != b;
  if (op == "&&") return a != 0 && b != 0;
  if (op == "||") return a != 0 || b != 0;
  return {};
}

Number apply_binary(const std::string& op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (op == "+") return __builtin_add_overflow(a, b, &result) ? Number() : result;
  if (op == "-") return __builtin_sub_overflow(a, b, &result) ? Number() : result;
  if (op == "*") return __builtin_mul_overflow(a, b, &result) ? Number() : result;
  if (op == "/" && b != 0) return a / b;
  if (op == "%" && b != 0) return a % b;
  // A shift that is too far for any size is still enormous, so that searches for sizes turn back.
  if (op == "<<" && b >= 0) return apply_binary("*", a, std::int64_t{1} << std::min<std::int64_t>(b, 40));
  if (op == ">>" && b >= 0) return a >> std::min<std::int64_t>(b, 63);
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  return apply_comparison(op, a, b);
}

Number apply_call(const Expr& call, const Values& values) {
  if (const Expr body = inlined(call)) return evaluate_at(body, values);
  const std::string& name = call->callee->name;
  if (call->operands.empty()) return {};
  const Number first = evaluate_at(call->operands.front(), values);
  const Number last = evaluate_at(call->operands.back(), values);
  if (!first || !last) return {};
  if (name == "abs" || name == "labs") return std::abs(*first);
  if (name == std::string(kHelperPrefix) + "min") return std::min(*first, *last);
  if (name == std::string(kHelperPrefix) + "max") return std::max(*first, *last);
  return {};
}

Number apply_operator(const Expr& expr, const Values& values) {
  const Number first = evaluate_at(expr->operands[0], values);
  if (!first) return {};
  if (expr->kind == ExprKind::Unary) return apply_unary(expr->text, *first);
  if (expr->kind == ExprKind::Conditional) return evaluate_at(expr->operands[*first != 0 ? 1 : 2], values);
  const Number second = evaluate_at(expr->operands[1], values);
  return second ? apply_binary(expr->text, *first, *second) : Number();
}

double to_double(const isl::val& value) { return isl_val_get_d(value.get()); }

/// The points whose first coordinate is `value`, without that coordinate.
isl::set slice(const isl::set& set, std::int64_t value) {
  isl_set* fixed = isl_set_fix_val(set.copy(), isl_dim_set, 0, isl::val(set.ctx(), value).release());
  return isl::manage(isl_set_project_out(fixed, isl_dim_set, 0, 1));
}

double box_volume(const isl::set& box) {
  double volume = 1;
  for (int d = 0; d < rank_of(box); d++) {
    volume *= to_double(box.dim_max_val(d)) - to_double(box.dim_min_val(d)) + 1;
  }
  return volume;
}

/// Sums the slices along the first dimension, taking their counts as linear between `intervals` + 1 samples.
double integrate(const isl::set& set, std::int64_t intervals) {
  if (set.is_empty()) return 0;
  if (rank_of(set) == 0 || isl_set_is_box(set.get()) == isl_bool_true) return box_volume(set);
  if (rank_of(set) == 1) return to_double(isl::manage(isl_set_count_val(set.get())));

  const std::int64_t first = set.dim_min_val(0).num_si();
  const std::int64_t stride = set.stride(0).num_si();
  const std::int64_t steps = (set.dim_max_val(0).num_si() - first) / stride;
  intervals = std::max<std::int64_t>(intervals, 1);
  const std::int64_t samples = std::min(intervals, steps);
  double previous = integrate(slice(set, first), intervals);
  double total = previous;
  for (std::int64_t sample = 1; sample <= samples; sample++) {
    const std::int64_t step = steps * sample / samples;
    const std::int64_t previous_step = steps * (sample - 1) / samples;
    const auto width = static_cast<double>(step - previous_step);
    const double count = integrate(slice(set, first + (step * stride)), intervals);
    total += ((previous * (width - 1)) + (count * (width + 1))) / 2;
    previous = count;
  }
  return total;
}

}  // namespace

Interval hull(const Interval& a, const Interval& b) {
  if (a.length() <= 0) return b;
  if (b.length() <= 0) return a;
  return {std::min(a.first, b.first), std::max(a.end, b.end)};
}

std::int64_t floor_quotient(std::int64_t dividend, std::int64_t divisor) {
  return (dividend / divisor) - (dividend % divisor < 0 ? 1 : 0);
}

bool is_lvalue(const Expr& expr) {
  return expr->kind == ExprKind::Variable || expr->kind == ExprKind::Index ||
         expr->kind == ExprKind::Member || (expr->kind == ExprKind::Unary && expr->text == "*");
}

Expr uncast(Expr expr) {
  while ((expr->kind == ExprKind::Cast || expr->kind == ExprKind::Convert) && is_integer(expr->type)) {
    expr = expr->operands.front();
  }
  return expr;
}

std::pair<std::int64_t, std::int64_t> integer_limits(const Type& type) {
  const auto bits = std::min<std::int64_t>((8 * type->bytes) - (type->is_signed ? 1 : 0), 62);
  const std::int64_t end = std::int64_t{1} << bits;
  return {type->is_signed ? -end : 0, end - 1};
}

std::optional<std::int64_t> evaluate_at(const Expr& expr, const Values& values) {
  if (is_lvalue(expr)) {
    const auto found = values.find(to_c(expr));
    return found == values.end() ? Number() : found->second;
  }
  switch (expr->kind) {
    case ExprKind::Integer:
      return expr->value;
    case ExprKind::Cast:
    case ExprKind::Convert:
      return is_integer(expr->type) ? evaluate_at(expr->operands.front(), values) : Number();
    case ExprKind::Unary:
    case ExprKind::Binary:
    case ExprKind::Conditional:
      return apply_operator(expr, values);
    case ExprKind::Call:
      return apply_call(expr, values);
    default:
      return {};
  }
}

std::optional<LinearForm> linear_form(const Expr& expr, const std::vector<std::string>& unknowns,
                                      Values values) {
  for (const std::string& unknown : unknowns) values[unknown] = 0;
  const Number constant = evaluate_at(expr, values);
  if (!constant) return {};
  LinearForm form{.constant = *constant};
  for (const std::string& unknown : unknowns) {
    values[unknown] = 1;
    form.coefficients.push_back(evaluate_at(expr, values).value_or(*constant) - *constant);
    values[unknown] = 0;
  }
  // Products, quotients and choices give themselves away at a point that is far from the others.
  std::int64_t expected = form.constant;
  for (std::size_t k = 0; k < unknowns.size(); k++) {
    values[unknowns[k]] = 1009 + (12 * static_cast<std::int64_t>(k));
    expected += form.coefficients[k] * values[unknowns[k]];
  }
  if (evaluate_at(expr, values) != expected) return {};
  return form;
}

Interval range_over(const LinearForm& form, const isl::set& points) {
  isl::aff value = points.space().zero_aff_on_domain().add_constant(form.constant);
  for (int d = 0; d < rank_of(points); d++) {
    const isl::val coefficient(points.ctx(), form.coefficients[d]);
    value = isl::manage(isl_aff_set_coefficient_val(value.release(), isl_dim_in, d, coefficient.copy()));
  }
  return {points.min_val(value).num_si(), points.max_val(value).num_si() + 1};
}

isl::set instantiate(isl::set set, const Values& values) {
  for (const auto& [name, value] : values) {
    const int position = isl_set_find_dim_by_name(set.get(), isl_dim_param, name.c_str());
    if (position < 0) continue;
    const isl::val fixed(set.ctx(), value);
    set = isl::manage(isl_set_fix_val(set.release(), isl_dim_param, position, fixed.copy()));
  }
  return set.project_out_all_params().coalesce();
}

isl::set clipped(isl::set set, std::int64_t length) {
  for (int d = 0; d < rank_of(set) && !set.is_empty(); d++) {
    if (set.dim_min_val(d).is_neginfty()) {
      set = isl::manage(isl_set_lower_bound_si(set.release(), isl_dim_set, d, 0));
    }
    if (set.dim_max_val(d).is_infty()) {
      const isl::val last = set.dim_min_val(d).max(0).add(length - 1);
      set = isl::manage(isl_set_upper_bound_val(set.release(), isl_dim_set, d, last.copy()));
    }
  }
  return set;
}

double count_points(const isl::set& set, Accuracy accuracy) {
  // The slices multiply from one dimension to the next, so deep nests get fewer in each.
  const double slices = accuracy == Accuracy::Fine ? 1100 : 20;
  const double levels = std::max(2.0, rank_of(set) - 1.0);
  return integrate(set, static_cast<std::int64_t>(std::pow(slices, 1 / levels)));
}

}  // namespace floe::harness
