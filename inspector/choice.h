// Choosing among executors at run time. A branch is a copy of a loop whose statements run only if a
// parameter, which the inspector sets, has the branch's number. So the model needs nothing new to transform
// and check each.
#pragma once
#include "transforms/selection.h"

namespace floe {

/// Makes two copies of the loop. The first runs unless an inspector step that is later made for it gives up,
/// and the second runs otherwise. Branching the second again adds to the same choice.
[[nodiscard]] Transformed branch(Kernel kernel, const Selection& loop);

/// From now on names mean only what runs in the loop's branch, which gets the name, if there is one.
[[nodiscard]] Transformed enter_branch(Kernel kernel, const Selection& loop, const std::string& name);
[[nodiscard]] Transformed leave_branch(Kernel kernel);

}  // namespace floe
