#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// Whether running the latest iterations of a Range once more, in order, changes nothing: it reads nothing
/// that it writes, apart from its own variables.
[[nodiscard]] bool can_run_again(const Stmt& loop);

}  // namespace floe::lower
