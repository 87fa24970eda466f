#pragma once
#include "transforms/selection.h"

namespace floe {

/// Makes the statements that read the array through a border rule (clamp, mirror, wrap or constant) read a
/// copy with a halo instead, by plain subscripts. A nest just before the first of them fills the copy in each
/// iteration of `loop`, or once if that is empty. Sizes without an interior are left to the original loops.
/// The result names the loops of that nest's interior, then its statement. Refuses if the reads follow no
/// rule or several, or if they need what is written after the copy is filled.
[[nodiscard]] Transformed pad(Kernel kernel, const std::string& array, const Selection& loop);

}  // namespace floe
