// Making the arrays that a compaction has copied smaller. The inspector gives up if the matrix does not allow
// it.
#pragma once
#include "transforms/selection.h"

namespace floe {

/// Stores each index that the loop reads as a 16-bit offset from the least in its segment of items.
[[nodiscard]] Transformed narrow_indices(Kernel kernel, const Selection& loop);

/// Stores each different item of the values that the loop reads once, bit for bit, with a 16-bit code for
/// each item. With `by_slot`, each different value, with an 8-bit code for each slot.
[[nodiscard]] Transformed compress_values(Kernel kernel, const Selection& loop, bool by_slot);

}  // namespace floe
