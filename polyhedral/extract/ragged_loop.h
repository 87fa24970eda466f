#pragma once
#include "polyhedral/extract/counted_loop.h"

namespace floe {

/// A loop that steps by 1 between bounds that data give, such as `ptr[i]` and `ptr[i + 1]`.
struct RaggedLoop {
  Variable source;  ///< Its counter in the program.
  bool is_descending = false;
  Scope inside;  ///< With the loop's counter last, limited only by those of its ends that are affine.
  std::vector<Bound> bounds = {};
  std::vector<Expr> source_bounds = {};  ///< The first value and the limit, resolved, in C's types.
  Expr last = {};                        ///< What the loop leaves in `source`.
  Stmt body = {};
};

/// `first` is the counter's value on reaching the loop, and `values` are those that hold throughout it.
[[nodiscard]] std::optional<RaggedLoop> as_ragged_loop(const Stmt& loop, const Expr& first,
                                                       const Scope& scope, const Values& values,
                                                       AffineReader& reader, Stores& stores);

}  // namespace floe
