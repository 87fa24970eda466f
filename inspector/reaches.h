// Measuring which addresses irregular accesses reach, for the tests of overlap.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// The kernel with an inspector in place of its probe, if that can measure all that the tests need.
[[nodiscard]] std::optional<Kernel> with_reaches_measured(Kernel kernel);

/// The same passes as code by itself, for each array with irregular accesses. It has no arrays if the source
/// has no ragged loop, or if they cannot be measured.
[[nodiscard]] ExtentPass source_extent_pass(const Kernel& kernel);

}  // namespace floe
