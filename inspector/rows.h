// Running a loop's iterations in an order that the inspector finds.
#pragma once
#include "transforms/selection.h"

namespace floe {

struct RowOrder {
  std::int64_t window = 0;  ///< Rows only move within windows of this many; 0 for no limit.
  /// An integer array that the loop reads. Rows go by the least value that they read from it. If empty, by
  /// the number of their entries, longest first.
  std::string key = {};
};

/// Sorts the iterations of a loop that are independent. The loop then counts places in that order.
[[nodiscard]] Transformed sort_rows(Kernel kernel, const Selection& loop, const RowOrder& order);

struct LevelOptions {
  std::int64_t unit = 1;  ///< Each level starts at a multiple of this in the loop's count.
  /// So many consecutive iterations are finished before any later one starts, which keeps their data in the
  /// cache. 0 for no limit.
  std::int64_t window = 0;
};

/// Gives each iteration the least level that is above those of all iterations that it depends on, and runs
/// the levels in turn. The loop then runs over one level, and its iterations are independent. The result has
/// the loop over the levels.
[[nodiscard]] Transformed find_levels(Kernel kernel, const Selection& loop, const LevelOptions& options);

/// Copies what reordered rows read of the matrix beside their entries, such as the diagonal, in their order.
/// It only touches arrays whose entries a compaction has copied.
[[nodiscard]] Transformed pack_rows(Kernel kernel, const Selection& loop);

}  // namespace floe
