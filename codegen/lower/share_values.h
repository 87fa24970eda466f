#pragma once
#include "ast/tree.h"

namespace floe {

[[nodiscard]] Stmt with_values_shared(const Stmt& code);

}  // namespace floe
