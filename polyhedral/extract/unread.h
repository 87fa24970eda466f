#pragma once
#include "polyhedral/extract/stores.h"
#include "polyhedral/kernel.h"

namespace floe {

/// Clears away the assignments that substitution has left without a reader. Named ones stay as empty
/// statements, so that `S0.i` still means a loop. Those that only leave a counter's value behind become
/// the kernel's final values.
void remove_unread_assignments(Kernel& kernel, Stores& stores);

}  // namespace floe
