// Subscripts as sums of counters and of integers that are loaded through them.
#pragma once
#include "harness/subject.h"

namespace floe::harness {

/// The expression with lvalues in place of the statement's Access nodes.
[[nodiscard]] Expr spelt_out(const Expr& expr, const Statement& statement);

/// The outermost lvalues in it that change with the statement's counters, those included.
[[nodiscard]] std::vector<Expr> varying_atoms(const Expr& expr, const Statement& statement);

struct Term {
  Expr atom;
  std::int64_t factor = 0;
};

struct Terms {
  std::vector<Term> counters = {};  ///< Of loops with affine bounds.
  std::vector<Term> ragged = {};    ///< The other counters.
  std::vector<Term> loads = {};
  std::int64_t constant = 0;

  [[nodiscard]] bool is_affine() const { return ragged.empty() && loads.empty(); }
};

/// Nothing if the index is not linear. Sizes count as 0, or as 1 if some term would vanish with them.
[[nodiscard]] std::optional<Terms> terms_of(const Expr& index, const Statement& statement);

/// `a - b`, if that is a constant.
[[nodiscard]] std::optional<std::int64_t> distance_between(const Expr& a, const Expr& b);

/// The path and the last subscript of an element of an array, as varying loads are.
[[nodiscard]] std::string array_path(const Expr& element);
[[nodiscard]] Expr last_subscript(const Expr& element);

/// An access to an element.
struct Use {
  const Statement* statement = nullptr;
  const Access* access = nullptr;
  LvaluePath path;
};

[[nodiscard]] std::vector<Use> uses_in(const Kernel& kernel);

}  // namespace floe::harness
