#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// The body of a routine with the function's parameters, which writes to each page of the kernel's arrays
/// without changing it. It has the kernel's loops and threads, with each statement replaced by a touch of the
/// cells that it is the first to use. A second sweep reaches the pages that are left, such as those of a
/// halo. Refuses a kernel whose threads have no fixed share, or whose sizes the routine cannot know.
[[nodiscard]] Stmt first_touch_code(const Kernel& kernel, const SourceFile& source);

}  // namespace floe
