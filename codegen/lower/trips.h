// Arithmetic on the iterations of a loop that is cut into strips.
#pragma once
#include <optional>

#include "ast/tree.h"

namespace floe::lower {

/// The iterations of a Range, or those of them that wider strips have left over.
struct Trips {
  [[nodiscard]] static Trips of(const Stmt& loop);

  /// Their number, if it is a constant.
  [[nodiscard]] std::optional<std::int64_t> count() const;
  [[nodiscard]] bool is_multiple_of(std::int64_t width) const;
  /// The condition that there are `width` of them or more; null if there surely are.
  [[nodiscard]] Expr at_least(std::int64_t width) const;
  /// The same iterations, given that there are fewer than `width`.
  [[nodiscard]] Trips fewer_than(std::int64_t width) const;
  /// The counter's value after all whole strips. If there are no iterations it lies between `limit` and
  /// `first`, so that the loops on both sides of it are empty.
  [[nodiscard]] Expr end_of_strips(std::int64_t width) const;

  Expr first;
  Expr limit;
  std::int64_t step = 1;
  std::int64_t most = INT64_MAX;  ///< There are no more than this.
  bool is_entered = false;        ///< There is at least one.
};

/// The loop between two statements, either of which may be null, that run only if it makes a trip.
[[nodiscard]] Stmt if_entered(const Stmt& loop, const Stmt& before, const Stmt& after);

}  // namespace floe::lower
