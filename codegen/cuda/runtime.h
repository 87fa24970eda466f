// The C++ that generated CUDA calls. Each part is printed only if it is used.
#pragma once
#include "ast/update.h"

namespace floe::cuda {

/// What every CUDA file starts with, and the helpers that it stands in for.
extern const char* const kPreamble;
[[nodiscard]] std::vector<std::string> helpers_in_preamble();

/// A name that CUDA defines.
[[nodiscard]] std::shared_ptr<const Helper> builtin(const std::string& name);
/// One of the runtime's parts. The name may end in template arguments.
[[nodiscard]] std::shared_ptr<const Helper> runtime(const std::string& name);
[[nodiscard]] Expr call_runtime(const std::string& name, const Type& result, std::vector<Expr> arguments,
                                Effects effects = Effects::Unknown);
/// A call of a part that takes the fold as its template argument.
[[nodiscard]] Expr call_with_fold(const std::string& name, Fold fold, const Type& type,
                                  std::vector<Expr> arguments);

/// `floe_cells`, which C and CUDA both define: where an array lies on the host, and what of it is to be
/// copied.
[[nodiscard]] Type cells_type();

}  // namespace floe::cuda
