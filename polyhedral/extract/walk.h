#pragma once
#include "polyhedral/extract/flat_loops.h"
#include "polyhedral/extract/pointer_tables.h"

namespace floe {

/// One pass over the source that fills in the kernel's parameters, arrays, loops and statements.
void model_region(Kernel& kernel, const Nested& source, Stores& stores, PointerTables& tables);

}  // namespace floe
