// Operations that the lanes of a warp do together.
#pragma once
#include "harness/emulator/threads.h"

namespace floe::emulator {

/// For a warp none of whose lanes is ready: completes the operations at which all their lanes have arrived.
/// False if no lane waits at one.
[[nodiscard]] bool complete_collectives(Warp warp);

}  // namespace floe::emulator
