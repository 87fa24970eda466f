#pragma once
#include <functional>

#include "polyhedral/kernel.h"

namespace floe {

/// Makes safe the updates that the kernel's order and marks rearrange. Where threads would share a target,
/// each gets a partial result that starts at the identity and is folded in afterwards, or failing that the
/// update becomes atomic. Signed sums wrap. Updates that may be split among lanes are flagged.
/// The result is only fit for scanning: its dependences are out of date.
[[nodiscard]] Kernel with_safe_reductions(Kernel kernel);

using UpdateRewriter = std::function<Stmt(const Stmt&, const Update&, const Access&)>;
/// Replaces each part of the statement that updates an access with a fold.
void rewrite_updates(Statement& statement, const UpdateRewriter& rewriter);

}  // namespace floe
