// Consecutive iterations of a loop that run in lockstep, and the control flow that they can share.
#pragma once
#include <optional>

#include "codegen/lower/facts.h"

namespace floe::lower {

/// The iterations `counter`, `counter + step`, ..., `width` of them.
struct Strip {
  Variable counter;
  std::int64_t step = 1;
  int width = 1;

  /// The expression's value that many iterations after the first.
  [[nodiscard]] Expr at(const Expr& expr, int iteration) const;
  /// A condition under which the guard holds in every iteration, or null if it is not affine and convex.
  [[nodiscard]] Expr throughout(const Expr& guard) const;
  /// Likewise for failing in every iteration; null unless the guard is one affine inequality.
  [[nodiscard]] Expr nowhere(const Expr& guard) const;
};

/// An inner loop whose bounds move along a strip, cut into three phases. An iteration's phase rises with the
/// inner counter and is the same along the strip, so whatever order lockstep keeps, the phases keep too.
struct Triangle {
  Stmt cuts;    ///< Declares the constants at which the phases meet.
  Stmt before;  ///< For each iteration of the strip to run alone; may be null.
  Stmt common;  ///< The iterations that all copies make. Null if there surely are none.
  Stmt after;   ///< Like `before`.
};

/// Decides which inner loops of a strip's body can be cut.
class TriangleTest {
 public:
  explicit TriangleTest(const Stmt& body);
  [[nodiscard]] bool operator()(const Stmt& loop) const;

 private:
  Writes writes_;
  Variables lockstep_counters_;  ///< Of the inner loops that will be jammed or vectorised later.
};

[[nodiscard]] Triangle cut_triangle(const Stmt& loop, const Strip& strip);

/// Whether the block has several pieces of one loop that meet at a point that moves with `counter`.
/// Running piece after piece would not be lockstep, so each iteration must run the block alone.
[[nodiscard]] bool has_moving_pieces(const Stmt& scope, const Variable& counter);

}  // namespace floe::lower
