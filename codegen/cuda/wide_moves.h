#pragma once
#include <set>

#include "ast/tree.h"

namespace floe::cuda {

struct Memories {
  std::set<Variable> shared = {};
  std::set<Variable> filled_ahead = {};  ///< Those of them that asynchronous copies fill.
  std::set<Variable> global = {};        ///< Pointers.
  bool may_alias = false;
};

/// In a vectorised loop of fixed length without tests, neighbouring elements in memory move as one. Copies to
/// arrays that are filled ahead become asynchronous.
[[nodiscard]] Stmt with_wide_moves(const Stmt& code, const Memories& memories);

/// The elements that a call made above moves in shared memory, from its first argument on; 0 for any other
/// expression.
[[nodiscard]] std::int64_t width_of_move(const Expr& call);

}  // namespace floe::cuda
