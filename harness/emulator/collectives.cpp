#include "harness/emulator/collectives.h"

#include <algorithm>
#include <bit>

#include "harness/emulator/fault.h"

namespace floe::emulator {
namespace {

/// What a shuffle gets from a lane that takes no part. As a floating value it is NaN.
constexpr std::uint64_t kUndefinedValue = 0xfff5'a5a5'ffa5'a5a5;

unsigned lanes_where(Warp warp, const auto& holds) {
  unsigned lanes = 0;
  for (std::size_t lane = 0; lane < warp.size(); lane++) lanes |= unsigned{holds(warp[lane])} << lane;
  return lanes;
}

void for_lanes(Warp warp, unsigned lanes, const auto& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(warp[std::countr_zero(lanes)]);
}

unsigned lanes_beside(Warp warp, const Thread& lane) {
  return lanes_where(warp, [&](const Thread& other) {
    return other.state == State::AtCollective && other.meeting.operation == lane.meeting.operation &&
           other.meeting.mask == lane.meeting.mask;
  });
}

/// CUDA does not wait for lanes that have returned.
unsigned lanes_awaited(Warp warp, const Thread& lane) {
  return lane.meeting.mask &
         lanes_where(warp, [](const Thread& other) { return other.state != State::Done; });
}

void order_memory(Warp warp, unsigned lanes) {
  std::array<Time, warpSize> known = {};
  active.now++;
  for_lanes(warp, lanes, [&](Thread& lane) {
    lane.synced[lane.number % warpSize] = active.now;
    std::ranges::transform(known, lane.synced, known.begin(), std::ranges::max);
  });
  for_lanes(warp, lanes, [&](Thread& lane) { lane.synced = known; });
}

void complete(Warp warp, unsigned lanes, Collective operation) {
  if (operation == Collective::Sync) order_memory(warp, lanes);
  const unsigned votes = operation == Collective::Ballot
                             ? lanes_where(warp, [](const Thread& lane) { return lane.meeting.value != 0; })
                             : ~0U;
  for_lanes(warp, lanes, [&](Thread& lane) {
    Meeting& own = lane.meeting;
    own.result = lanes & votes;
    if (operation == Collective::Shuffle)
      own.result = lanes >> own.source & 1 ? warp[own.source].meeting.value : kUndefinedValue;
    lane.state = State::Ready;
  });
}

bool complete_masked(Warp warp) {
  bool has_completed = false;
  for (const Thread& lane : warp) {
    if (lane.state != State::AtCollective || lane.meeting.operation == Collective::ActiveMask) continue;
    if (!(lane.meeting.mask >> lane.number % warpSize & 1))
      fail("divergent warp: " + thread_text(lane.number, lane.waits_at) + " is not in its own mask");
    const unsigned awaited = lanes_awaited(warp, lane);
    if (awaited & ~lanes_beside(warp, lane)) continue;
    complete(warp, awaited, lane.meeting.operation);
    has_completed = true;
  }
  return has_completed;
}

/// The earliest in the code goes first, so that its lanes can catch up with the others.
bool complete_active_mask(Warp warp) {
  Address earliest = ~Address{0};
  for (const Thread& lane : warp)
    if (lane.state == State::AtCollective && lane.meeting.operation == Collective::ActiveMask)
      earliest = std::min(earliest, lane.waits_at);
  const unsigned lanes = lanes_where(warp, [&](const Thread& lane) { return lane.waits_at == earliest; });
  complete(warp, lanes, Collective::ActiveMask);
  return lanes != 0;
}

}  // namespace

bool complete_collectives(Warp warp) {
  const auto waiting = std::ranges::find(warp, State::AtCollective, &Thread::state);
  if (waiting == warp.end()) return false;
  if (complete_masked(warp) || complete_active_mask(warp)) return true;
  const Thread& absent =
      warp[std::countr_zero(lanes_awaited(warp, *waiting) & ~lanes_beside(warp, *waiting))];
  fail("divergent warp: " + thread_text(waiting->number, waiting->waits_at) +
       text(" waits for the lanes %#x, but ", waiting->meeting.mask) +
       thread_text(absent.number, absent.waits_at) + " waits for something else");
}

}  // namespace floe::emulator
