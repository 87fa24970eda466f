#include "harness/emulator/threads.h"

#include <algorithm>
#include <numeric>

#include "harness/emulator/collectives.h"
#include "harness/emulator/fault.h"
#include "harness/emulator/settings.h"

namespace floe::emulator {

Coordinates coordinates;

namespace {

const KernelCall* running_call = nullptr;

std::uint64_t random_below(std::uint64_t limit) {
  // Knuth's generator for MMIX, without its weak low bits.
  static std::uint64_t state = settings().seed;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (state >> 24) % limit;
}

/// Visits each number below `count` once: upwards for seed 0, downwards for 1, else with a random stride.
void in_some_order(std::uint64_t count, const auto& visit) {
  std::uint64_t stride = settings().seed == 0 ? 1 : count - 1;
  std::uint64_t number = settings().seed == 0 ? 0 : count - 1;
  if (settings().seed > 1) {
    number = random_below(count);
    for (stride = random_below(count); std::gcd(stride, count) != 1;) stride++;
  }
  for (std::uint64_t left = count; left > 0; left--) {
    visit(number);
    number += stride;
    if (number >= count) number -= count;
  }
}

/// A fibre serves the thread of its number in every block.
[[noreturn]] void serve_blocks() {
  while (true) {
    running_call->invoke(*running_call);
    wait_as(State::Done, 0);
  }
}

void run_thread(Thread& thread) {
  coordinates.thread = thread.place;
  active.thread = &thread;
  active.trace = settings().counts_path ? &trace_of_lane(thread.number % warpSize) : nullptr;
  thread.fibre.resume(serve_blocks);
  active.thread = nullptr;
  active.trace = nullptr;
}

/// Until each lane is done, or at a barrier.
void run_warp(Warp warp) {
  do {
    in_some_order(warp.size(), [&](std::size_t lane) {
      if (warp[lane].state == State::Ready) run_thread(warp[lane]);
    });
    if (settings().counts_path) count_traces();
  } while (complete_collectives(warp));
}

/// False if all threads are done instead.
bool pass_barrier(std::span<Thread> block) {
  const auto first = std::ranges::find(block, State::AtBarrier, &Thread::state);
  if (first == block.end()) return false;
  for (Thread& other : block) {
    if (other.waits_at != first->waits_at)
      fail("divergent barrier: " + thread_text(first->number, first->waits_at) + " waits, but " +
           thread_text(other.number, other.waits_at) +
           (other.state == State::Done ? " has returned" : " waits at another"));
    other.state = State::Ready;
  }
  active.last_barrier = ++active.now;
  counts.barriers++;
  return true;
}

void run_block(std::span<Thread> block) {
  active.block_start = active.last_barrier = ++active.now;
  for (Thread& thread : block) {
    thread.state = State::Ready;
    thread.copies.clear();
  }
  do {
    in_some_order((block.size() + warpSize - 1) / warpSize, [&](std::size_t warp) {
      const auto rest = block.subspan(warp * warpSize);
      run_warp(rest.first(std::min<std::size_t>(warpSize, rest.size())));
    });
  } while (pass_barrier(block));
}

}  // namespace

void run_grid(const KernelCall& call, dim3 grid, dim3 block) {
  static std::array<Thread, kMostThreads> all_threads;
  const auto threads = std::span(all_threads).first(std::size_t{block.x} * block.y * block.z);
  coordinates.grid_shape = {grid.x, grid.y, grid.z};
  coordinates.block_shape = {block.x, block.y, block.z};
  for (int number = 0; Thread& thread : threads) {
    thread.number = number++;
    thread.place = place_in(coordinates.block_shape, thread.number);
  }
  running_call = &call;
  active.kernel = reinterpret_cast<Address>(call.kernel);
  active.launch_start = ++active.now;
  in_some_order(std::uint64_t{grid.x} * grid.y * grid.z, [&](std::uint64_t number) {
    coordinates.block = place_in(coordinates.grid_shape, number);
    run_block(threads);
  });
  active.kernel = 0;
}

void wait_as(State state, Address site) {
  active.thread->state = state;
  active.thread->waits_at = site;
  active.thread->fibre.suspend();
}

}  // namespace floe::emulator
