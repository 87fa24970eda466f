#include "codegen/lifetimes.h"

namespace floe {

Kernel with_lifetimes(Kernel kernel) { return kernel; }

}  // namespace floe
