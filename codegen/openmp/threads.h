#pragma once
#include <functional>

#include "ast/tree.h"

namespace floe {

/// Whether iterations of two of the model's loops, given by identity, may touch the same memory.
using LoopsConflict = std::function<bool(int, int)>;

/// Turns parallel marks and sections into OpenMP directives. One region encloses as many parallel loops as it
/// can, with the sequential loops around them, and a barrier is dropped where the next loop does not depend
/// on it.
[[nodiscard]] Stmt with_openmp(const Stmt& code, const LoopsConflict& conflict);

}  // namespace floe
