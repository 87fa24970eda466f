#include "codegen/lower/share_values.h"

namespace floe {

Stmt with_values_shared(const Stmt& code) { return code; }

}  // namespace floe
