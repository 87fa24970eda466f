// The first step in recognising sparse matrices: the arrays that say where their rows lie.
#pragma once
#include "harness/sparse_structure.h"
#include "harness/terms.h"

namespace floe::harness {

/// A subscript that runs through the entries of a row, or picks one of them.
struct EntrySubscript {
  Expr unit;                ///< As in Reach.
  std::int64_t origin = 0;  ///< Likewise.
  bool is_plain = false;    ///< The array has one cell for each entry.
};

struct RowStructure {
  SparseStructure structure;  ///< With its row arrays, loops and rows, and the place of its diagonal.
  std::map<const Subscript*, EntrySubscript> subscripts = {};  ///< Those of the uses that it explains.
};

[[nodiscard]] std::vector<RowStructure> find_row_structures(const std::vector<Use>& uses);

}  // namespace floe::harness
