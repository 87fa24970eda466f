// What the routines that Floe adds beside a function can know.
#pragma once
#include "ast/source_file.h"

namespace floe {

/// Whether a routine that takes the function's arguments sees what the region sees in the variable.
[[nodiscard]] bool is_known_outside(const Region& region, const Variable& variable);

/// Keeps compilers from warning of the parameters that the code does not use.
[[nodiscard]] Stmt uses_of_idle_parameters(const Function& function, const Stmt& code);

}  // namespace floe
