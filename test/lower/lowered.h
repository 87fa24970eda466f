// Marks the loops of a C fragment by hand, lowers them, and runs the result against the fragment.
#pragma once
#include <gtest/gtest.h>

#include <map>

#include "ast/tree.h"

namespace floe {

/// By the name of the counter.
using Marks = std::map<std::string, LoopMarks>;

/// The fragment may use `int n` (0 to 37), `double s` and `int total`, and arrays of `n` elements a side:
/// `double x[], y[], A[][], B[][], C[][]`, `float f[]`, `int v[]`, `int place[]` (each below `n`) and
/// `unsigned char u[]`. Loops with a `long` counter become Ranges; updates of `total` may be reordered.
[[nodiscard]] Stmt lowered(const std::string& fragment, const Marks& marks);

/// Whether the lowered code compiles without warnings and leaves the same bytes as the fragment.
[[nodiscard]] testing::AssertionResult runs_like_source(const std::string& fragment, const Marks& marks);

}  // namespace floe
