#pragma once
#include "ast/tree.h"

namespace floe {

/// Where each trip of a loop stores the next vectors of a temporary that has a lifetime, and reads only those
/// and the few before them, the vectors stay in variables, and a read that straddles two becomes a shuffle.
/// The variables are filled from the array before the loop and stored to it afterwards, so the code around
/// needs no change.
[[nodiscard]] Stmt with_rotating_registers(const Stmt& code);

}  // namespace floe
