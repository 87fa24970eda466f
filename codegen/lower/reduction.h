// Reorderable updates of a cell common to all lanes, kept in vectors of partial results.
#pragma once
#include "ast/update.h"
#include "codegen/lower/vector_expr.h"

namespace floe::lower {

struct Accumulator {
  Fold fold;
  Expr target;
  Variable vector;  ///< Signed sums and products wrap in it, since another order may overflow on the way.
};

/// One for each target that stays in place while the body's loop runs, and surely exists if it does run.
[[nodiscard]] std::vector<Accumulator> find_accumulators(const Stmt& body, const Strip& strip);

/// The accumulator that takes this store, or null.
[[nodiscard]] const Accumulator* accumulator_of(const Expr& store,
                                                const std::vector<Accumulator>& accumulators);

/// The vector statement that does an update's work in the active lanes.
[[nodiscard]] Expr accumulate(const Accumulator& accumulator, const Expr& store, VectorExprs& exprs,
                              const Expr& active);

/// Declares one copy of the accumulator's vector, set to the identity.
[[nodiscard]] Stmt start_accumulator(const Accumulator& accumulator, const Variable& copy);
/// Folds all lanes of all copies into the target.
[[nodiscard]] Stmt finish_accumulator(const Accumulator& accumulator, const std::vector<Variable>& copies);

}  // namespace floe::lower
