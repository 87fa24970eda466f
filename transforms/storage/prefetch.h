#pragma once
#include "transforms/selection.h"

namespace floe {

/// In each iteration, asks for the cache lines of `array` that the loop will touch `distance` iterations
/// later.
[[nodiscard]] Transformed prefetch(Kernel kernel, const std::string& array, const Selection& loop,
                                   std::int64_t distance);

}  // namespace floe
