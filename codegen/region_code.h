#pragma once
#include "ast/print.h"
#include "polyhedral/kernel.h"

namespace floe {

struct RegionCode {
  Stmt escaping;          ///< Declarations that the code after the region needs.
  Stmt body;              ///< The tests on entry, the transformed loops and the original ones.
  Stmt planned = {};      ///< The same with a plan in place of the inspector, if there can be one.
  std::string cuda = {};  ///< The kernels and launchers that these call, if the region is mapped to a GPU.
};

/// The whole pipeline from a kernel to C, as a tree. See `generate_regions` for `before_executor`.
/// `in_cuda` names the helpers that the CUDA file already has.
[[nodiscard]] RegionCode region_code(const Kernel& kernel, const SourceFile& source, const PrintStyle& style,
                                     const std::string& before_executor, std::set<std::string>& in_cuda);

/// The last steps of that pipeline: code without unread variables, whose names hide nothing of the program's.
[[nodiscard]] Stmt finished(const Stmt& code, const Region& region, const SourceFile& source);

}  // namespace floe
