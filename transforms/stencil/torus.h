// A periodic axis, unrolled: position p + k * period stands for p, so that neighbours are always near.
#pragma once
#include <map>

#include "polyhedral/kernel.h"

namespace floe {

/// Its functions are of the parameters alone.
struct Torus {
  isl::pw_aff first;
  isl::pw_aff last;

  /// The positions from the least to the greatest of the set's, for large grids.
  [[nodiscard]] static Torus around(const isl::set& positions);

  [[nodiscard]] isl::pw_aff period(int rank) const;
  /// The distance, moved by a period if that makes it shorter.
  [[nodiscard]] isl::pw_aff nearest(const isl::pw_aff& distance) const;
  /// The tuples whose position is at most `below` before the first and `above` after the last.
  [[nodiscard]] isl::set within(const isl::pw_aff& position, const isl::pw_aff& below,
                                const isl::pw_aff& above) const;
};

/// For each array that tiles keep a copy of, the subscript that runs along an axis.
using Dimensions = std::map<Array, int>;

/// The subscript's value for each instance.
[[nodiscard]] isl::pw_aff subscript_of(const Statement& statement, const Access& access, int dimension);

/// Makes each access to those arrays use the image of its cell that is nearest to the statement's position,
/// and moves it on by `turns` periods.
void use_nearest_images(Statement& statement, const isl::pw_aff& position, const Torus& torus,
                        const Dimensions& dimensions, int turns = 0);

/// Lets the counter, which is the position up to a constant, run on for a period on either side. After
/// `use_nearest_images`, accesses to those arrays run on with it, and everything else sees it wrapped.
/// The result is the statement, or a piece of it for each period.
[[nodiscard]] std::vector<Statement> unroll_counter(const Statement& statement, int counter,
                                                    const isl::pw_aff& position, const Torus& torus,
                                                    const Dimensions& dimensions, const Kernel& kernel);

}  // namespace floe
