#pragma once
#include "ast/print.h"
#include "polyhedral/kernel.h"

namespace floe::cuda {

/// A mapped region, on both sides of the launcher.
struct Offload {
  Stmt preparation;  ///< C that goes before the call.
  Expr call;         ///< It gives null, or why the original loops must run.
  Stmt cleanup;
  std::string text = {};  ///< For the CUDA file.
};

/// The whole pipeline from a kernel to CUDA. `printed` names the helpers that the CUDA file already has.
[[nodiscard]] Offload offload(const Kernel& kernel, const SourceFile& source, const PrintStyle& style,
                              std::set<std::string>& printed);

}  // namespace floe::cuda
