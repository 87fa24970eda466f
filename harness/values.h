// Expressions and isl sets at concrete sizes.
#pragma once
#include <map>

#include "polyhedral/kernel.h"

namespace floe::harness {

/// Integers by the C text of their lvalue, and by their name in isl.
using Values = std::map<std::string, std::int64_t>;

/// The subscripts `first` <= s < `end`.
struct Interval {
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t length() const { return end - first; }
};

/// The shortest that holds both.
[[nodiscard]] Interval hull(const Interval& a, const Interval& b);

/// For a positive divisor.
[[nodiscard]] std::int64_t floor_quotient(std::int64_t dividend, std::int64_t divisor);

/// Whether the expression names a cell: a variable, an element, a member or what a pointer leads to.
[[nodiscard]] bool is_lvalue(const Expr& expr);
/// The expression without the integer conversions and casts around it.
[[nodiscard]] Expr uncast(Expr expr);

/// The least and greatest value of a type, as far as sums of two stay within 64 bits.
[[nodiscard]] std::pair<std::int64_t, std::int64_t> integer_limits(const Type& type);

/// Nothing if it needs something that `values` lacks.
[[nodiscard]] std::optional<std::int64_t> evaluate_at(const Expr& expr, const Values& values);

struct LinearForm {
  std::int64_t constant = 0;
  std::vector<std::int64_t> coefficients = {};
};

/// The expression in terms of `unknowns`, if it is linear in them once the rest have their `values`.
[[nodiscard]] std::optional<LinearForm> linear_form(const Expr& expr,
                                                    const std::vector<std::string>& unknowns, Values values);

/// Its values over a bounded set without parameters, whose coordinates are its first unknowns. The rest are
/// 0.
[[nodiscard]] Interval range_over(const LinearForm& form, const isl::set& points);

/// The set without parameters: those in `values` are fixed, and the others may be anything.
[[nodiscard]] isl::set instantiate(isl::set set, const Values& values);

/// The set with each unbounded dimension cut to 0 <= x < `length`.
[[nodiscard]] isl::set clipped(isl::set set, std::int64_t length);

enum class Accuracy : std::uint8_t { Rough, Fine };

/// How many points a bounded set without parameters has. Boxes and small sets are counted exactly; the others
/// are integrated from sample slices, to within about 0.1% if `accuracy` is Fine.
[[nodiscard]] double count_points(const isl::set& set, Accuracy accuracy);

}  // namespace floe::harness
