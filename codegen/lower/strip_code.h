// What one trip of an unrolled or vectorised loop runs.
#pragma once
#include <algorithm>

#include "codegen/lower/facts.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/streams.h"

namespace floe::lower {

/// How many iterations one trip of a generated loop runs, and how.
struct Shape {
  int lanes = 1;
  int copies = 1;
  bool is_streaming = false;  ///< Its streamed stores bypass the cache.
  Expr shift = {};            ///< How far the strip has been moved back from its aligned place; null for 0.

  [[nodiscard]] std::int64_t width() const { return std::int64_t{lanes} * copies; }
  /// In cells of the lvalue's type: a line if it streams, or else a vector.
  [[nodiscard]] std::int64_t alignment(const Expr& cell) const {
    return is_streaming ? std::min(kLineBytes / cell->type->bytes, width() & -width()) : lanes;
  }
  /// For what this shape leaves over: single vectors, then scalars.
  [[nodiscard]] Shape narrower() const { return {copies > 1 ? lanes : 1, 1}; }
};

/// One trip's code, in terms of the counter at its first iteration, and what surrounds all the trips.
struct StripCode {
  Stmt start;
  Stmt body;
  Stmt finish;
};

/// `contested` holds the variables through which other threads may be storing.
[[nodiscard]] StripCode strip_code(const Stmt& loop, const Shape& shape, const Variables& contested);

}  // namespace floe::lower
