#pragma once
#include "transforms/selection.h"

namespace floe {

/// Turns the loops that recover a grid's coordinates by `/` and `%` into nests, which run the same iterations
/// in the same order. An empty selection stands for all loops; otherwise only those at or inside it change.
/// The outermost loop of a nest takes over the flat loop's handles and threads, and the innermost its lanes.
/// Refuses once a command has done more to the kernel than mark its loops, since the source is read again.
/// Until then, calls of `memcpy` and `memset` inside the loops become nests as well.
[[nodiscard]] Kernel nest_flat_loops(Kernel kernel, const Selection& loop);

}  // namespace floe
