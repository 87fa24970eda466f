// Loops such as `for (p = 0; p < w * h; p++) { x = p % w; y = p / w; ... }`, as the nests that they stand
// for.
#pragma once
#include <map>

#include "ast/source_file.h"

namespace floe {

/// What must hold for a nest to run the iterations of its flat loop.
struct Premise {
  std::vector<Expr> conditions;
  std::string failure;
};

struct Nested {
  Stmt code;
  std::map<Variable, Premise> premises;  ///< By the counter of each nest's outermost loop.
};

/// The counters' names, by the offsets of their loops in the text.
[[nodiscard]] std::map<std::size_t, std::string> find_flat_loops(const Region& region);

/// The region's code with nests for the flat loops at these offsets. It has the same numbered statements, in
/// the same order. A new loop has the place of the old, and the name of the variable that held its digit.
[[nodiscard]] Nested with_nests(const Stmt& code, const Region& region, const std::set<std::size_t>& offsets);

}  // namespace floe
