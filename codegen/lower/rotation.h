#pragma once
#include "ast/tree.h"

namespace floe {

[[nodiscard]] Stmt with_rotating_registers(const Stmt& code);

}  // namespace floe
