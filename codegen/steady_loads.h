#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Tells the passes over the tree which loads no store can disturb, through `CellFacts::steady_loop`.
/// A store stays streamed only if nothing else in its vectorised loop touches its cell.
/// Loops get new identities that rise inwards, so those passes can tell whether that loop is around another
/// even if it has since been unrolled away.
[[nodiscard]] Kernel with_steady_loads(Kernel kernel);

}  // namespace floe
