// Flat subscripts that choose between rows, such as `y > 0 ? c - nx : c`.
#pragma once
#include "polyhedral/extract/affine.h"

namespace floe {

struct Case {
  Expr subscript;
  Scope scope;
};

/// The subscript once for each outcome of the affine conditions that hide a stride from view; usually just
/// the subscript itself.
[[nodiscard]] std::vector<Case> cases_of(const Expr& subscript, const Scope& scope, AffineReader& reader);

/// Whether it multiplies two things of which neither is a constant.
[[nodiscard]] bool has_symbolic_product(const Expr& index);

}  // namespace floe
