#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// The kernel as a tree of Range loops that still carry their marks, with its temporaries declared.
[[nodiscard]] Stmt scan(Kernel kernel);

}  // namespace floe
