// The state of the launch that runs. Its blocks run one after the other.
#pragma once
#include <array>
#include <span>

#include "harness/emulator/fibre.h"
#include "harness/emulator/include/cuda_runtime.h"
#include "harness/emulator/traffic.h"

namespace floe::emulator {

/// It advances with each launch, block and barrier. 0 is before everything.
using Time = std::uint32_t;

inline constexpr int kMostThreads = 1024;

enum class State : std::uint8_t { Ready, AtBarrier, AtCollective, Done };

/// What a lane brings to an operation of its warp.
struct Meeting {
  Collective operation = Collective::Sync;
  unsigned mask = 0;
  std::uint64_t value = 0;
  int source = 0;
  std::uint64_t result = 0;
};

/// An asynchronous copy whose data have not landed.
struct PendingCopy {
  void* to = nullptr;
  std::size_t bytes = 0;
  std::size_t batch = 0;  ///< The thread's commits before it.
  std::array<char, 16> data = {};
};

struct Thread {
  Fibre fibre;
  int number = 0;  ///< In the block.
  uint3 place = {};
  State state = State::Done;
  Address waits_at = 0;
  Meeting meeting;
  std::vector<PendingCopy> copies;
  std::size_t commits = 0;
  /// Through __syncwarp, it comes after all that each lane of its warp did before this time.
  std::array<Time, warpSize> synced = {};
};

using Warp = std::span<Thread>;

struct Active {
  Address kernel = 0;        ///< 0 between launches.
  Thread* thread = nullptr;  ///< Null while the host or the scheduler runs.
  Trace* trace = nullptr;    ///< The thread's, if traffic is counted.
  Time now = 1;
  Time launch_start = 0;
  Time block_start = 0;
  Time last_barrier = 0;  ///< Or the block's start.
};

inline constinit Active active;

/// What kernels know as `kCoordinates`.
extern Coordinates coordinates __asm__("floe_emulator_coordinates");

[[nodiscard]] inline uint3 place_in(uint3 shape, std::uint64_t number) {
  return {static_cast<unsigned>(number % shape.x), static_cast<unsigned>(number / shape.x % shape.y),
          static_cast<unsigned>(number / shape.x / shape.y)};
}

/// Runs every thread of the grid to its end.
void run_grid(const KernelCall& call, dim3 grid, dim3 block);

/// Suspends the running thread until the scheduler finds that it may go on.
void wait_as(State state, Address site);

}  // namespace floe::emulator
