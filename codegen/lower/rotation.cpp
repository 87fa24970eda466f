#include "codegen/lower/rotation.h"

namespace floe {

Stmt with_rotating_registers(const Stmt& code) { return code; }

}  // namespace floe
