// Recovering the dimensions of a flat array from its subscripts, such as `(i * ny + j) * nx + k`.
#pragma once
#include "polyhedral/extract/affine.h"

namespace floe {

struct FlatUse {
  Expr subscript;  ///< Resolved.
  const Scope* scope = nullptr;
};

/// The subscripts of one use, outermost first; a missing one is not affine.
using Subscripts = std::vector<std::optional<isl::pw_aff>>;

struct FlatShape {
  std::vector<Expr> strides;  ///< Index expressions in parameters, outermost first; the last is 1.
  std::vector<Subscripts> uses;
  bool has_overlapping_rows = false;
};

/// Finds strides such that each subscript is the sum of stride * (an affine function), and requires that all
/// but the outermost of those stay within their row, which makes the decomposition unique,
/// if that is needed.
/// An array without such strides has the one stride 1.
[[nodiscard]] FlatShape recover_shape(const std::vector<FlatUse>& uses, AffineReader& reader, Stores& stores,
                                      const std::string& array, bool needs_unique_cells);

}  // namespace floe
