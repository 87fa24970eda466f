#pragma once
#include "transforms/selection.h"

namespace floe {

/// A copy of the loop, for the caller to put in its place, with the instances for which it and the loops
/// around it take these values. Nothing if there are none.
[[nodiscard]] Nodes piece_within(Kernel& kernel, const Loop& loop, const isl::set& values);

/// Makes two pieces, which the result names: where the condition holds, then where it does not.
/// The condition is in isl's notation, over the parameters, the loop and those around it.
[[nodiscard]] Transformed split(Kernel kernel, const Selection& loop, const std::string& condition);

/// Takes out the first `count` iterations, or the last `-count`. The result names the rest, then that piece.
[[nodiscard]] Transformed peel(Kernel kernel, const Selection& loop, std::int64_t count);

}  // namespace floe
