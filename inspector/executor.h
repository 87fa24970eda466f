#pragma once
#include "inspector/slots.h"

namespace floe {

/// Puts loops over the slots in place of the compacted one, and rewrites its statements to match. Returns the
/// new loops' identities. `name` is that of a sequence's loop.
[[nodiscard]] Selection build_executor(Kernel& kernel, const Layout& layout, SlotInspector& slots,
                                       const std::string& name);

}  // namespace floe
