#pragma once
#include <set>

#include "ast/tree.h"

namespace floe {

/// Renames the variables that the code declares so that none hides another, or a `reserved` name. A name in
/// `reusable`, that of a source variable which a generated one stands for, is free where the former is not
/// used.
[[nodiscard]] Stmt with_distinct_names(const Stmt& code, const std::set<std::string>& reserved,
                                       const std::set<std::string>& reusable);

/// The variables that the code uses and does not declare, in the order of their first use.
[[nodiscard]] std::vector<Variable> free_variables(const Stmt& code);

}  // namespace floe
