#pragma once
#include "transforms/selection.h"

namespace floe {

/// Deals the iterations of nested loops to threads in turn. At each iteration of `step`, or without one of
/// the innermost dealt loop, a thread waits for just those that it depends on, so any order that is legal
/// stays so. It replaces the nest's earlier ways of using threads.
[[nodiscard]] Transformed pipeline(Kernel kernel, const std::vector<Selection>& dealt, const Selection& step);

/// Takes the marks for threads off the loop and those inside it, the source's pragmas included.
void make_serial(Loop& loop);

}  // namespace floe
