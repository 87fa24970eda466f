// Reading the source's integer expressions as isl functions and sets.
#pragma once
#include "polyhedral/extract/stores.h"
#include "polyhedral/kernel.h"

namespace floe {

/// Where an expression is evaluated.
struct Scope {
  std::vector<Variable> counters;
  isl::set where;
  bool is_certain = true;  ///< At every point of `where`, whatever the data.

  [[nodiscard]] int rank() const { return static_cast<int>(counters.size()); }
  [[nodiscard]] Scope within(const isl::set& part) const {
    return {counters, where.intersect(part).coalesce(), is_certain};
  }
  [[nodiscard]] bool varies(const Expr& expr) const;
};

/// The points where a condition may be true, and where it may be false.
struct Outcomes {
  isl::set may_hold;
  isl::set may_fail;
  bool is_exact = false;
};

/// Adds to the kernel the parameters that it meets, and what they must satisfy for unsigned arithmetic and
/// narrowing conversions not to wrap. Expressions must be resolved (see Values).
class AffineReader {
 public:
  AffineReader(Kernel& kernel, Stores& stores) : kernel_(kernel), stores_(stores) {}

  [[nodiscard]] std::optional<isl::pw_aff> value(const Expr& expr, const Scope& scope);
  [[nodiscard]] Outcomes outcomes(const Expr& condition, const Scope& scope);
  /// For a loop's test, which is evaluated at fewer points than `scope` has: the points where it holds.
  /// Those where it would wrap are added to `wraps`, for the caller to rule out.
  [[nodiscard]] std::optional<isl::set> test(const Expr& condition, const Scope& scope, isl::set& wraps);

  /// Requires on entry that none of `bad` exist, unless that would rule out all large sizes that reach
  /// `where`, or with `may_be_small`, all sizes that do.
  [[nodiscard]] bool rule_out(const isl::set& bad, const isl::set& where, const std::string& failure,
                              bool may_be_small = false);
  /// Whether large sizes that meet the requirements so far already rule them out.
  [[nodiscard]] bool is_unusual(const isl::set& bad) const;

  /// Whether all sizes that meet them do.
  [[nodiscard]] bool is_ruled_out(const isl::set& bad) const;

  /// The expression with the parameters that stand for parts of it.
  [[nodiscard]] Expr with_parameters(const Expr& expr, const Scope& scope) const;
  /// A parameter for an index expression in the parameters, which is safe to evaluate for any of their
  /// values.
  [[nodiscard]] isl::pw_aff value_as_parameter(const Expr& index, const Scope& scope);
  /// The counter of a ragged loop has no limits in the model, so nothing could be proved of what it enters.
  void treat_as_data(const Variable& counter) { data_counters_.insert(counter); }
  /// A parameter for the value that a variable has on entry.
  [[nodiscard]] Expr value_on_entry(const Variable& variable);

 private:
  class Reading;

  [[nodiscard]] Variable parameter_for(const Expr& expr, const Scope& scope);
  [[nodiscard]] Variable known_parameter(const Expr& expr, const Scope& scope) const;
  Variable add_parameter(const Expr& definition, const isl::set& is_evaluated);
  [[nodiscard]] isl::set possible_parameters(bool only_large, const isl::set& among) const;
  [[nodiscard]] isl::set meeting_requirements() const;

  Kernel& kernel_;
  Stores& stores_;
  std::set<Variable> data_counters_;
};

/// The same function on `where`, with fewer pieces if some lie wholly outside it.
[[nodiscard]] isl::pw_aff without_idle_pieces(const isl::pw_aff& function, const isl::set& where);

/// The points at which the value is outside the range of the type.
[[nodiscard]] isl::set out_of_range(const isl::pw_aff& value, const Type& type);

}  // namespace floe
