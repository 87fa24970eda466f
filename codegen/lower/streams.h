// Stores that bypass the cache. They pay only if they fill each cache line at once, and if no plain store
// touches that line.
#pragma once
#include "codegen/lower/strip.h"

namespace floe::lower {

/// The first of the Range's own statements that assigns to a streamed cell, or null. Its `condition` says
/// whether streaming pays.
[[nodiscard]] Stmt streamed_store(const Stmt& loop);

/// Each nest that streams only on large grids, twice under a test of their size. The version for grids that
/// fit the cache has plain stores, and no prefetches in their loops.
[[nodiscard]] Stmt with_versions_for_the_cache(const Stmt& code);

/// Joins the vector stores of a strip that fill whole lines of a streamed row. They bypass the cache where
/// the row is aligned. The strip has been moved back from its aligned place by `shift`
/// iterations, and need only store what lies in both places.
[[nodiscard]] Stmt with_lines_streamed(const Stmt& body, const Strip& strip, const Expr& shift);

/// Orders streamed stores before anything that lets another thread read them, and before the code ends.
[[nodiscard]] Stmt with_streams_fenced(const Stmt& code);

}  // namespace floe::lower
