// Conditions on the matrix. If one fails, the inspector gives up on the branch that it is in.
#pragma once
#include "transforms/selection.h"

namespace floe {

struct TripRange {
  std::int64_t least = 0;
  std::int64_t most = 0;  ///< 0 for no limit.
  bool is_total = false;  ///< Rather than the mean over the loop's runs.
};

/// The loop's number of iterations must be in the range.
[[nodiscard]] Transformed expect_trips(Kernel kernel, const Selection& loop, const TripRange& range);

/// At least this percentage of the loop's gathered accesses, such as `x[col[j]]`, must miss a cache of that
/// size. The inspector simulates a direct-mapped one on a sample of the rows.
[[nodiscard]] Transformed expect_misses(Kernel kernel, const Selection& loop, std::int64_t cache_bytes,
                                        std::int64_t percent);

}  // namespace floe
