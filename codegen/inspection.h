// A kernel's inspector as code.
#pragma once
#include "polyhedral/inspector.h"

namespace floe {

/// Moves each step that only copies an array to the branch that needs it.
[[nodiscard]] Kernel with_copies_placed(Kernel kernel);

/// Declares the inspector's memory and results, as empty.
[[nodiscard]] Stmt declare_results(const Inspector& inspector);
/// Runs the steps, and settles each choice on its first branch whose steps all succeed.
[[nodiscard]] Stmt inspect(const Kernel& kernel);
/// Copies new values for the branches that were chosen.
[[nodiscard]] Stmt update_values(const Inspector& inspector);
/// Frees the arrays that neither the kernel's loops in the chosen branches nor an update will need.
[[nodiscard]] Stmt drop_spent_arrays(const Kernel& kernel);
[[nodiscard]] Stmt free_results(const Inspector& inspector);
/// The names of the branches that the first choice, and those inside it, have come to.
[[nodiscard]] Expr chosen_format(const Inspector& inspector);

}  // namespace floe
