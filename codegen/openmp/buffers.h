#pragma once
#include "ast/tree.h"

namespace floe {

struct Allocation {
  Variable memory;  ///< A `void *`.
  Expr call;        ///< Gives it, or null.
};

struct WithBuffers {
  Stmt code;
  std::vector<Allocation> allocations;  ///< To be made before the code runs, and freed after.
};

/// Moves the arrays that are large, or of unknown size, from the stack to memory that is allocated once.
/// Those declared where threads run side by side get a part of it for each thread.
[[nodiscard]] WithBuffers move_buffers_to_heap(const Stmt& code);

}  // namespace floe
