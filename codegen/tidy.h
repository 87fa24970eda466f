// Passes over generated code that make it read as if written by hand.
#pragma once
#include "ast/tree.h"

namespace floe {

/// Joins neighbouring tests of one variable, and moves such a test out of a loop that it fills.
[[nodiscard]] Stmt with_tests_hoisted(const Stmt& code);

/// Drops the variables that the code declares and never reads, with what is stored in them.
[[nodiscard]] Stmt without_unread_variables(const Stmt& code);

/// Moves each scalar's declaration to its first assignment, and a pinned loop's counter into its header.
/// Other scalars start at zero, since compilers cannot always see that they are set before they are read.
[[nodiscard]] Stmt with_initialisers(const Stmt& code);

/// Spells the assignment of an initialiser to a whole array as C allows it.
[[nodiscard]] Stmt with_array_assignments_spelt(const Stmt& code);

}  // namespace floe
