#pragma once
#include "codegen/cuda/arguments.h"

namespace floe::cuda {

struct Transfers {
  Stmt measuring;  ///< C that finds what the values below need.
  std::vector<Expr> cells;
  Stmt cleanup;
};

/// A `floe_cells` for each pointer. What the loops may read before they write it goes in. What they write
/// comes back: exactly, if it is a box that they surely fill, and otherwise with the gaps, which then go in
/// too.
[[nodiscard]] Transfers transfers_for(const Kernel& kernel, const std::vector<Argument>& pointers);

}  // namespace floe::cuda
