// The body of an unrolled loop.
#pragma once
#include "codegen/lower/strip.h"

namespace floe::lower {

struct Unrolling {
  bool jam = false;             ///< The copies share inner loops.
  bool is_vector_code = false;  ///< The body is the result of `vectorize`.
};

/// A copy of the body for each iteration of the strip, in which the variables that the body declares are its
/// own. `renamings` holds a Substitution for each copy.
[[nodiscard]] Stmt unroll(const Stmt& body, const Strip& strip, const Unrolling& how,
                          std::vector<Substitution> renamings);

}  // namespace floe::lower
