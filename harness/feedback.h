// Telling a product, which any matrix suits, from solves and iterations, which only some do.
#pragma once
#include "harness/sparse_structure.h"
#include "harness/terms.h"

namespace floe::harness {

/// Whether the statement is inside the outermost loop that changes the row.
[[nodiscard]] bool is_in_row_loop(const Statement& statement, const Site& row);

/// `gathers` are those of the uses that a column subscripts, whether they read or write.
[[nodiscard]] Feedback find_feedback(const Kernel& kernel, const SparseStructure& structure,
                                     const std::vector<Use>& uses, const std::vector<Use>& gathers);

}  // namespace floe::harness
