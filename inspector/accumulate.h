#pragma once
#include "transforms/selection.h"

namespace floe {

/// Holds in a variable each element that all iterations of the loop store to, as `y[i]` in a row, and stores
/// it once afterwards. Unlike `scalar_replace` it takes subscripts that data decide, and loops that may be
/// empty. With `merges` the variable starts at the identity and is folded into the element, so that several
/// loops, on several threads, can each add a part.
[[nodiscard]] Transformed accumulate(Kernel kernel, const Selection& loop, bool merges);

}  // namespace floe
