#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// For each flat offset that a loop nest touches, whether it lies in the foremost rows or planes, which no
/// earlier iteration of the Ranges `around` it has touched. This is an estimate, good only for hints.
[[nodiscard]] std::vector<bool> are_leading(const std::vector<Expr>& offsets,
                                            const std::vector<Stmt>& around);

}  // namespace floe::lower
