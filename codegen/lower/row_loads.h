#pragma once
#include "ast/tree.h"

namespace floe {

/// Where a vector loop loads one row at several nearby offsets, keeps only the leading load, and shifts the
/// others out of it and out of the last trip's. Only for vectors as wide as a cache line, of which all but
/// one would straddle two lines; narrower ones are cheaper to load than to shift.
[[nodiscard]] Stmt with_rows_loaded_once(const Stmt& code);

}  // namespace floe
