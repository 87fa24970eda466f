#include "codegen/steady_loads.h"

namespace floe {

Kernel with_steady_loads(Kernel kernel) { return kernel; }

}  // namespace floe
