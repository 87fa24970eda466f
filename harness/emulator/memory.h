// The device's memory: allocations, and the program's shared and constant variables.
#pragma once
#include <functional>

#include "harness/emulator/threads.h"

namespace floe::emulator {

enum class Space : std::uint8_t { Global, Shared, Constant };

/// One access, as far as later ones need to know it.
struct Stamp {
  /// In place of a thread: an asynchronous copy that is under way.
  static constexpr int kInFlight = kMostThreads;

  Time time = 0;
  unsigned thread : 11 = 0;
  int site : 21 = 0;  ///< From the kernel's first instruction.
};

/// The accesses to a few bytes with which a later one could race.
struct History {
  Stamp write;
  Stamp atomic;
  std::array<Stamp, 2> reads;
};

struct Region {
  Address begin = 0;
  std::size_t bytes = 0;
  Space space = Space::Global;
  const Symbol* variable = nullptr;
  bool is_freed = false;
  /// A history stands for 4 bytes, until some access is narrower.
  int grain_bits = 2;
  std::vector<History> histories = {};

  [[nodiscard]] bool holds(Address first, std::size_t count) const {
    return first - begin < bytes && count <= bytes - (first - begin) && !is_freed;
  }
  [[nodiscard]] std::span<History> histories_of(Address first, std::size_t count);
  /// `byte 8 of the shared array tile`.
  [[nodiscard]] std::string byte_text(Address address) const;
};

/// The region that the address is in or close to; null for the host's memory.
[[nodiscard]] Region* region_near(Address address);
/// Fails unless the bytes lie within one region. `access` gives words such as `cudaMemcpy reads`.
[[nodiscard]] Region& region_of(Address first, std::size_t bytes, const std::function<std::string()>& access);
[[nodiscard]] bool is_in_device_heap(Address address);

/// Null if the device is full.
[[nodiscard]] void* allocate(std::size_t bytes);
void release(void* pointer);
void fail_on_leaks();

/// Only while one of these lives can allocations be touched, so the host's own accesses fault.
struct OpenHeap {
  OpenHeap();
  OpenHeap(const OpenHeap&) = delete;
  ~OpenHeap();
};

}  // namespace floe::emulator
