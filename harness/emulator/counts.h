// What the emulator counts in one run of a program.
#pragma once
#include <array>
#include <cstdint>
#include <utility>

namespace floe::emulator {

struct Counts {
  std::int64_t launches = 0;
  std::int64_t barriers = 0;  ///< One for each block that passes one.
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  /// A request is one access by the lanes of a warp that make it together.
  std::int64_t load_requests = 0;
  std::int64_t load_bytes_moved = 0;  ///< In whole sectors.
  std::int64_t load_bytes_used = 0;   ///< Once, however many lanes ask for a byte.
  std::int64_t store_requests = 0;
  std::int64_t store_bytes_moved = 0;
  std::int64_t store_bytes_used = 0;
  std::int64_t shared_requests = 0;
  std::int64_t bank_conflicts = 0;  ///< Passes through the banks beyond those that the requests' widths need.
  std::int64_t atomics = 0;         ///< One for each thread.
};

/// The names in the emulator's file of counts, and in JSON reports.
inline constexpr auto kCountNames = std::to_array<std::pair<const char*, std::int64_t Counts::*>>({
    {"launches", &Counts::launches},
    {"barriers", &Counts::barriers},
    {"bytes_to_device", &Counts::bytes_to_device},
    {"bytes_to_host", &Counts::bytes_to_host},
    {"load_requests", &Counts::load_requests},
    {"load_bytes_moved", &Counts::load_bytes_moved},
    {"load_bytes_used", &Counts::load_bytes_used},
    {"store_requests", &Counts::store_requests},
    {"store_bytes_moved", &Counts::store_bytes_moved},
    {"store_bytes_used", &Counts::store_bytes_used},
    {"shared_requests", &Counts::shared_requests},
    {"bank_conflicts", &Counts::bank_conflicts},
    {"atomics", &Counts::atomics},
});

}  // namespace floe::emulator
