// Putting a statement together from pieces of others.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// The node that stands for a statement's access.
[[nodiscard]] Expr access_node(const Type& type, std::size_t number);

/// The statement with this body, whose Access nodes are numbers in `accesses`. It keeps those that the body
/// mentions, and those that have no lvalue to mention.
[[nodiscard]] Statement assembled(Statement statement, const Stmt& body, const std::vector<Access>& accesses);

}  // namespace floe
