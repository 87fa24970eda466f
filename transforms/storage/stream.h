#pragma once
#include "transforms/selection.h"

namespace floe {

/// Lets the vector stores to `array` in the loop, or anywhere if none is given, bypass the cache. Each such
/// assignment gets a `condition`: that the grids are larger than `cache_bytes`, if that is given.
[[nodiscard]] Transformed stream(Kernel kernel, const std::string& array, const Selection& loop,
                                 std::optional<std::int64_t> cache_bytes);

/// Starts the strips of a vectorised loop where the references to `array` are on a vector boundary.
[[nodiscard]] Transformed align(Kernel kernel, const std::string& array, const Selection& loop);

}  // namespace floe
