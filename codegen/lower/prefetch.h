#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// The prefetches that a Range's marks ask for, to stand at the top of `body`, its lowered body.
[[nodiscard]] Stmt prefetches(const Stmt& loop, const Stmt& body);

}  // namespace floe::lower
