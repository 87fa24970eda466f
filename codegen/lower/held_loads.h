#pragma once
#include "ast/tree.h"

namespace floe {

/// Keeps in a register each vector that has been loaded once for the sake of a few uses. gcc would load it
/// again at each of them, though loads are what limits a stencil.
[[nodiscard]] Stmt with_loads_held(const Stmt& code);

}  // namespace floe
