// One assignment for each point of the grid, however the source spreads it over temporaries and small loops.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// An assignment that does for one iteration of `loop` what the `replaced` statements do together.
struct Gathered {
  Statement statement;
  int loop = 0;
  int last = 0;  ///< It belongs after this node of the loop's body.
  std::vector<Statement> replaced = {};
  std::vector<Statement> inlined = {};  ///< They set temporaries, whose values it holds as expressions.
  bool is_exact = true;                 ///< No rounding of a narrow accumulator was left out.
};

/// Runs the body of the loop over the grid symbolically, with the loops over a table of weights unrolled, up
/// to the last of the consecutive updates of what this statement assigns to. A statement that cannot be
/// followed stands for itself, unless it is inside such a loop: that is refused.
[[nodiscard]] Gathered gather(const Kernel& kernel, const Placement& place);

/// None where that refuses, and for a statement that is not from the source's assignments.
[[nodiscard]] std::optional<Gathered> try_to_gather(const Kernel& kernel, const Placement& place);

/// Puts the assignment in place, and removes the temporaries' statements that nothing needs any more.
/// Returns it as it then is, with the names of all that it replaces.
[[nodiscard]] Statement install(Kernel& kernel, const Gathered& gathered);

/// Whether the two are the same piece of the same statement.
[[nodiscard]] inline bool is_same_piece(const Statement& a, const Statement& b) {
  return a.id == b.id && a.domain.get() == b.domain.get();
}

[[nodiscard]] std::optional<Placement> find_piece(const Kernel& kernel, const Statement& piece);

}  // namespace floe
