// Making the arrays that a compaction has copied smaller. The inspector gives up if the matrix does not allow
// it.
#pragma once
#include "transforms/selection.h"

namespace floe {

/// Stores each index that the loop reads as a 16-bit offset from the least in its segment of items.
[[nodiscard]] Transformed narrow_indices(Kernel kernel, const Selection& loop);

enum class Compression : std::uint8_t {
  Uniform,  ///< One value for each item, whose entries must all have it.
  Items,    ///< A dictionary of the different items, and a 16-bit code for each item.
  Values,   ///< A dictionary of the different values, and an 8-bit code for each slot.
};

/// Compresses the values that the loop reads, bit for bit.
[[nodiscard]] Transformed compress_values(Kernel kernel, const Selection& loop, Compression compression);

}  // namespace floe
