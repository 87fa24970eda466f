#pragma once
#include "polyhedral/extract/affine.h"
#include "polyhedral/extract/control.h"
#include "polyhedral/extract/values.h"

namespace floe {

/// A loop whose iterations are known before it starts, as an affine set.
struct CountedLoop {
  Increment increment;
  Scope inside;       ///< With the loop's counter last.
  isl::set exits;     ///< The points at which its test fails and ends it.
  isl::pw_aff trips;  ///< Those before a point of `inside` or of `exits`.
  Stmt body;          ///< With the rest of the loop's step at its end, and no `continue`.
};

/// The variable that a loop steps and tests, if there is one.
[[nodiscard]] std::optional<Increment> counter_of(const Stmt& loop);

/// The body with the rest of the loop's step at its end, and no `continue`. Null if it may leave the loop or
/// change the counter.
[[nodiscard]] Stmt body_with_steps(const Stmt& loop, const Variable& counter);

/// `first` is the counter's value on reaching the loop, and `values` are those that hold throughout it.
[[nodiscard]] std::optional<CountedLoop> as_counted_loop(const Stmt& loop, const Expr& first,
                                                         const Scope& scope, Values values,
                                                         AffineReader& reader);

}  // namespace floe
