// The ranges of addresses that sets of cells take up, as expressions for generated code.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// For { the first subscripts -> the others }, in terms of the former, wherever it has cells.
[[nodiscard]] Expr span_of_cells(const Kernel& kernel, const Array& array, const isl::map& cells);
/// It is empty at the sizes where the set is.
[[nodiscard]] Expr span_of_set(const Kernel& kernel, const Array& array, const isl::set& cells);

}  // namespace floe
