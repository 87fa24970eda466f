#pragma once
#include <functional>
#include <map>

#include "polyhedral/kernel.h"

namespace floe {

/// By a loop's identity, what puts code around all of that loop's.
using Frames = std::map<int, std::function<Stmt(const Stmt&)>>;

/// The kernel as a tree of Range loops that still carry their marks, with its temporaries declared.
[[nodiscard]] Stmt scan(Kernel kernel, const Frames& frames = {});

}  // namespace floe
