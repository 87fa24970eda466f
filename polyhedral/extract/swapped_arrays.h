#pragma once
#include "polyhedral/extract/swaps.h"
#include "polyhedral/kernel.h"

namespace floe {

/// Where swaps stay in the model, each pointer's array is whichever buffer it leads to at the time. This adds
/// to the source's accesses, for each pointer, those of the others in its group, so that the tests on entry
/// cover all that any buffer may see. It returns false if one of them has rows and is not affine.
[[nodiscard]] bool share_footprints(Kernel& kernel, const std::vector<Swapped>& groups);

}  // namespace floe
