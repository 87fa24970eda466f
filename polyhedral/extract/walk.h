#pragma once
#include "polyhedral/extract/stores.h"
#include "polyhedral/kernel.h"

namespace floe {

/// One pass over the source that fills in the kernel's parameters, arrays, loops and statements.
void model_region(Kernel& kernel, Stores& stores);

}  // namespace floe
