// The commands that give a nest's entries slots of their own. Each leaves an ordinary nest over those slots,
// and copies there whatever its statements read entry by entry, such as `val[j]` and `col[j]`.
#pragma once
#include "transforms/selection.h"

namespace floe {

/// One loop over the iterations of nested loops, in their order. What stands beside an inner loop is
/// distributed out of the nest.
[[nodiscard]] Transformed coalesce(Kernel kernel, const std::vector<Selection>& loops,
                                   const std::string& name);

/// Keeps the iterations of the loop that have entries. One loop over those entries replaces the loops inside.
[[nodiscard]] Transformed compact(Kernel kernel, const Selection& loop);

struct Padding {
  Selection across = {};  ///< Loops around the compacted one, whose iterations share its items.
  /// The inspector gives up if there would be more slots than this many hundredths of the entries.
  std::int64_t most_fill = 0;
  bool separates_full_items = false;  ///< They get a loop of their own, without the test for an entry.
};

/// Keeps the iterations of the loop that have entries, as dense blocks over the loops inside and `across`.
/// An empty slot is skipped by a test, so no statement needs a neutral value.
[[nodiscard]] Transformed compact_and_pad(Kernel kernel, const Selection& loop, const Padding& padding);

}  // namespace floe
