#pragma once
#include "polyhedral/grid.h"

namespace floe::cuda {

/// The unused elements after each row of a shared array that give the fewest bank conflicts, judged by the
/// first warp in the first trip of each loop. `threads` hold a thread's coordinates; `room` is in bytes.
[[nodiscard]] std::int64_t best_padding(const Stmt& code, const Variable& array,
                                        const std::vector<Variable>& threads, const BlockShape& shape,
                                        std::int64_t room);

/// The array's type with longer rows.
[[nodiscard]] Type with_padding(const Type& array, std::int64_t padding);

}  // namespace floe::cuda
