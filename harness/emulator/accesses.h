// Checks each access of a thread: its bounds and alignment, that it reads something, and that it is in no
// race.
#pragma once
#include "harness/emulator/symbols.h"

namespace floe::emulator {

enum class Access : std::uint8_t {
  Read,
  Write,
  Atomic,
  CopyStart,  ///< The target of an asynchronous copy, which nobody may touch until its end.
  CopyEnd,
};

/// For the running thread. `bytes` is a power of two, and `site` the address after the access's call.
template <Access access>
void check_access(Address address, std::size_t bytes, Address site);

}  // namespace floe::emulator
