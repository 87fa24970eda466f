// Expansion by live range: what each iteration writes before it reads needs no storage in common with others.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// Gives each iteration of the loop its own copy of the array, which removes the array's dependences between
/// iterations. Last values that may be read later are copied out. Leaves the dependences to the caller.
/// Returns the copy, or throws a Refusal that says why there can be none.
Array expand_array(Kernel& kernel, int loop, const Array& array);

/// Expands every scalar in the innermost loops that allow it.
void expand_scalars(Kernel& kernel);

}  // namespace floe
