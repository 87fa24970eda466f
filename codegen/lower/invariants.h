#pragma once
#include "codegen/lower/facts.h"

namespace floe::lower {

struct Hoisted {
  Stmt constants;  ///< They may only be computed if the loop makes a trip.
  Stmt loop;
};

/// Takes out of an innermost Range what its stores keep the C compiler from taking out: steady loads, the
/// arithmetic on them, and the start of each row.
[[nodiscard]] Hoisted without_invariants(const Stmt& loop);

}  // namespace floe::lower
