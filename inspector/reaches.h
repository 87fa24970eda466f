// Measuring which addresses irregular accesses reach, for the tests of overlap.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// The kernel with an inspector in place of its probe, if that can measure all that the tests need.
[[nodiscard]] std::optional<Kernel> with_reaches_measured(Kernel kernel);

}  // namespace floe
