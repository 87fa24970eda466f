#include "harness/emulator/traffic.h"

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <span>

#include "harness/emulator/fault.h"
#include "harness/emulator/include/floe_device.h"

namespace floe::emulator {
namespace {

constexpr unsigned kSectorBytes = 32;
constexpr unsigned kBanks = 32;
constexpr unsigned kBankBytes = 4;

constexpr Event kEndOfTrace = {(Address{1} << 48) - 1, Step::BasicBlock, 0, 0};

std::array<Trace, warpSize> lane_traces;

struct Request {
  Step step = Step::BasicBlock;
  unsigned bytes = 0;
  unsigned lanes = 0;
  std::array<Address, warpSize> addresses;

  /// Those of the chosen lanes, sorted and without repeats.
  std::span<Address> distinct(unsigned chosen, std::array<Address, warpSize>& room) const {
    auto end = room.begin();
    for (unsigned left = lanes & chosen; left != 0; left &= left - 1)
      *end++ = addresses[std::countr_zero(left)];
    if (!std::is_sorted(room.begin(), end)) std::sort(room.begin(), end);
    return {room.begin(), std::unique(room.begin(), end)};
  }
};

/// Accesses are aligned, so none straddles two sectors, and two are either the same or apart.
void count_sectors(const Request& request, std::int64_t& requests, std::int64_t& moved, std::int64_t& used) {
  std::array<Address, warpSize> room;
  Address last_sector = 0;
  requests++;
  for (const Address address : request.distinct(~0U, room)) {
    used += request.bytes;
    if (std::exchange(last_sector, address / kSectorBytes) != address / kSectorBytes) moved += kSectorBytes;
  }
}

/// A bank serves one word in a pass, to any number of lanes. Aligned wide accesses that share their first
/// bank share the others too.
int passes_for(std::span<const Address> sorted) {
  std::array<std::uint8_t, kBanks> words = {};
  int passes = 1;
  Address last_word = 0;
  for (const Address address : sorted) {
    const Address word = address / kBankBytes;
    if (std::exchange(last_word, word) != word) passes = std::max<int>(passes, ++words[word % kBanks]);
  }
  return passes;
}

/// Accesses of 8 and 16 bytes are served by halves and quarters of the warp.
void count_conflicts(const Request& request) {
  const unsigned width = kBanks * kBankBytes / std::max(request.bytes, kBankBytes);
  std::array<Address, warpSize> room;
  counts.shared_requests++;
  for (unsigned first = 0; first < warpSize; first += width)
    counts.bank_conflicts += passes_for(request.distinct(~0U >> (warpSize - width) << first, room)) - 1;
}

void count_request(const Request& request) {
  if (request.step == Step::SharedAccess) count_conflicts(request);
  if (request.step == Step::GlobalLoad)
    count_sectors(request, counts.load_requests, counts.load_bytes_moved, counts.load_bytes_used);
  if (request.step == Step::GlobalStore)
    count_sectors(request, counts.store_requests, counts.store_bytes_moved, counts.store_bytes_used);
}

/// The lanes that are earliest in the code go first. Code is laid out as in the source, so lanes that skip a
/// branch or leave a loop wait for the others where the paths join, as on a device.
Request next_request(std::array<const Event*, warpSize>& next) {
  const Event first = **std::ranges::min_element(next, {}, [](const Event* event) { return event->site; });
  Request request;
  if (first.site == kEndOfTrace.site) return request;
  request.step = first.step;
  request.bytes = first.bytes;
  for (int lane = 0; lane < warpSize; lane++) {
    if (next[lane]->site != first.site || next[lane]->step != first.step) continue;
    request.lanes |= 1U << lane;
    request.addresses[lane] = next[lane]++->address;
  }
  return request;
}

}  // namespace

Trace& trace_of_lane(int lane) { return lane_traces[lane]; }

void count_traces() {
  std::array<const Event*, warpSize> next;
  for (int lane = 0; lane < warpSize; lane++) {
    lane_traces[lane].push_back(kEndOfTrace);
    next[lane] = lane_traces[lane].data();
  }
  for (Request request = next_request(next); request.lanes != 0; request = next_request(next))
    count_request(request);
  for (Trace& trace : lane_traces) trace.clear();
}

void write_counts(const char* path) {
  std::FILE* file = std::string_view(path) == "-" ? stderr : std::fopen(path, "w");
  if (!file) fail(text("cannot write %s", path));
  for (const auto& [name, count] : kCountNames) std::fprintf(file, "%s %" PRId64 "\n", name, counts.*count);
  if (file != stderr) std::fclose(file);
}

}  // namespace floe::emulator
