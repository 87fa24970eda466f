#pragma once
#include "ast/print.h"
#include "polyhedral/kernel.h"

namespace floe {

struct RegionCode {
  Stmt escaping;  ///< Declarations that the code after the region needs.
  Stmt body;      ///< The tests on entry, the transformed loops and the original ones.
};

/// The whole pipeline from a kernel to OpenMP C, as a tree.
[[nodiscard]] RegionCode region_code(const Kernel& kernel, const SourceFile& source, const PrintStyle& style);

}  // namespace floe
