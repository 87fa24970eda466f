#pragma once
#include "ast/print.h"
#include "polyhedral/kernel.h"

namespace floe {

struct RegionCode {
  Stmt escaping;      ///< Declarations that the code after the region needs.
  Stmt body;          ///< The tests on entry, the transformed loops and the original ones.
  Stmt planned = {};  ///< The same with a plan in place of the inspector, if there can be one.
};

/// The whole pipeline from a kernel to OpenMP C, as a tree. See `generate_regions` for `before_executor`.
[[nodiscard]] RegionCode region_code(const Kernel& kernel, const SourceFile& source, const PrintStyle& style,
                                     const std::string& before_executor);

/// The last steps of that pipeline: code without unread variables, whose names hide nothing of the program's.
[[nodiscard]] Stmt finished(const Stmt& code, const Region& region, const SourceFile& source);

}  // namespace floe
