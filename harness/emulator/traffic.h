// Counting a warp's requests. Lanes run one after the other, so each leaves a trace, and the traces are then
// replayed in lockstep.
#pragma once
#include "harness/emulator/counts.h"
#include "harness/emulator/symbols.h"

namespace floe::emulator {

enum class Step : std::uint8_t { BasicBlock, GlobalLoad, GlobalStore, SharedAccess };

struct Event {
  Address site : 48;
  Step step : 8;
  unsigned bytes : 8;
  Address address;
};

using Trace = std::vector<Event>;

inline constinit Counts counts;

[[nodiscard]] Trace& trace_of_lane(int lane);

/// Adds the lanes' traces to the counts, and empties them.
void count_traces();

/// A name and a number on each line. The path `-` is standard error.
void write_counts(const char* path);

}  // namespace floe::emulator
