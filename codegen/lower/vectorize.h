// The body of a vectorised loop.
#pragma once
#include "codegen/lower/reduction.h"

namespace floe::lower {

/// Code that runs the body for all iterations of the strip, one in each lane. Updates go to the accumulators,
/// which the caller declares and folds. Other threads may be storing through the `contested` variables.
[[nodiscard]] Stmt vectorize(const Stmt& body, const Strip& strip,
                             const std::vector<Accumulator>& accumulators, const Variables& contested);

}  // namespace floe::lower
