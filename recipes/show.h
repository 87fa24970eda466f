// A kernel's loops, statements, dependences and tests on entry, for a person or for a program.
#pragma once
#include "polyhedral/kernel.h"
#include "recipes/value.h"

namespace floe {

/// Whole lines.
[[nodiscard]] std::string show_text(const Kernel& kernel);
[[nodiscard]] Table show_table(const Kernel& kernel);

}  // namespace floe
