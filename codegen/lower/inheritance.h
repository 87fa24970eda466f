// Vectors whose lanes lie in different rows, and so are slow to load.
#pragma once
#include <functional>

#include "codegen/lower/lanes.h"

namespace floe::lower {

/// Whether the Range's lvalues say what they inherit, and its shape lets `with_inherited_vectors` use that.
[[nodiscard]] bool can_inherit(const Stmt& loop, const Strip& strip);

/// The Range for all lanes at once. A load that inherits is shifted out of another's register, so that
/// at most one of its lanes comes from memory. `vectorized` translates a statement.
[[nodiscard]] Stmt with_inherited_vectors(const Stmt& loop, Lanes& lanes,
                                          const std::function<Stmt(const Stmt&)>& vectorized);

}  // namespace floe::lower
