// Statements that exchange pointers, such as `old = now; now = next; next = old;`.
#pragma once
#include "polyhedral/extract/path.h"

namespace floe {

/// Variables or fields that the region changes only by exchanging them, so that between two swaps they lead
/// to the same buffers as on entry, in some order.
using Swapped = std::vector<Expr>;

[[nodiscard]] std::vector<Swapped> find_swapped_pointers(const Stmt& region);

/// The group that the lvalue belongs to, or null.
[[nodiscard]] const Swapped* group_of(const std::vector<Swapped>& groups, const Expr& pointer);

}  // namespace floe
