#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// A view of the source in which an array behind a short table of pointers, such as `u[t % 2][i]`, is one
/// array for each entry. The entries of a table that Floe made go by the program's own names. Only the arrays
/// and the source's accesses differ from the kernel's.
[[nodiscard]] Kernel with_rows_apart(Kernel kernel);

}  // namespace floe
