// Stacks that take turns on one thread of the host.
#pragma once
#include "harness/emulator/symbols.h"

namespace floe::emulator {

class Fibre {
 public:
  /// CUDA allows a thread 512 KiB of local memory. Only the pages in use are backed.
  static constexpr std::size_t kStackBytes = 576 << 10;

  /// From the host's stack. The first call starts `entry`, which must never return.
  void resume(void (*entry)());
  /// From the fibre's own stack: goes on after the call that resumed it.
  void suspend();

  [[nodiscard]] bool holds(Address address) const { return address - stack_ < kStackBytes; }

 private:
  void start(void (*entry)());

  Address stack_ = 0;
  void* registers_[5] = {};
};

}  // namespace floe::emulator
