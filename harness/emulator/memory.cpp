#include "harness/emulator/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <map>

#include "harness/emulator/fault.h"
#include "harness/emulator/settings.h"

namespace floe::emulator {
namespace {

/// Addresses are never used again, so a stale pointer stays invalid.
constexpr std::size_t kHeapBytes = std::size_t{1} << 38;
/// No other region, and nothing of the host's heap, lies this near to an allocation.
constexpr std::size_t kGapBytes = 1 << 20;
/// The same for a variable, given its alignment in floe_device.h.
constexpr std::size_t kVariableGapBytes = 1 << 14;
/// All that cudaMalloc promises.
constexpr std::size_t kAllocationAlignment = 256;

struct Device {
  Device() {
    void* start = mmap(nullptr, kHeapBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) fail("cannot reserve addresses for the device's memory");
    if (program_symbols().empty()) fail("the program is stripped, so its shared arrays cannot be found");
    heap = address_of(start);
    for (const Symbol& symbol : program_symbols()) {
      if (std::strstr(symbol.mangled, "B11floe_shared"))
        add({symbol.address, symbol.bytes, Space::Shared, &symbol});
      if (std::strstr(symbol.mangled, "B13floe_constant"))
        add({symbol.address, symbol.bytes, Space::Constant, &symbol});
    }
    catch_signals();
  }

  void add(Region region) {
    // A constant starts with its initialiser, or zeros.
    const History start = {.write = {.time = region.space == Space::Constant}, .atomic = {}, .reads = {}};
    region.histories.assign((region.bytes >> region.grain_bits) + 1, start);
    regions.emplace(region.begin, std::move(region));
  }

  Address heap = 0;
  std::size_t heap_used = 0;
  std::size_t bytes_allocated = 0;
  std::map<Address, Region> regions;
};

Device* started_device = nullptr;

/// It is never destroyed, since static objects may free their memory late.
Device& device() { return started_device ? *started_device : *(started_device = new Device); }

std::size_t distance_to(const Region& region, Address address) {
  if (address < region.begin) return region.begin - address;
  return address - region.begin < region.bytes ? 0 : address - region.begin - region.bytes;
}

/// The stretch of the heap that belongs to an allocation.
std::size_t slot_bytes(std::size_t bytes) { return (bytes / kGapBytes + 3) * kGapBytes; }

void protect_heap(int protection) {
  if (mprotect(reinterpret_cast<void*>(device().heap), device().heap_used, protection) != 0)
    fail("the host has no room for the device's memory");
}

}  // namespace

std::span<History> Region::histories_of(Address first, std::size_t count) {
  if (((first | count) & ((1U << grain_bits) - 1)) != 0) [[unlikely]] {
    std::vector<History> finer(bytes);
    for (std::size_t k = 0; k < bytes; k++) finer[k] = histories[k >> grain_bits];
    histories = std::move(finer);
    grain_bits = 0;
  }
  return {histories.data() + ((first - begin) >> grain_bits), count >> grain_bits};
}

std::string Region::byte_text(Address address) const {
  const auto offset = static_cast<std::ptrdiff_t>(address - begin);
  if (!variable)
    return text("byte %td of %s allocation of %zu bytes", offset, is_freed ? "a freed" : "an", bytes);
  return text("byte %td of the %s array %s", offset, space == Space::Shared ? "shared" : "constant",
              variable->name().c_str());
}

Region* region_near(Address address) {
  auto& regions = device().regions;
  const auto is_near = [&](const Region& region) {
    return distance_to(region, address) < (region.variable ? kVariableGapBytes : kGapBytes);
  };
  const auto after = regions.upper_bound(address);
  if (after != regions.begin() && is_near(std::prev(after)->second)) return &std::prev(after)->second;
  return after != regions.end() && is_near(after->second) ? &after->second : nullptr;
}

Region& region_of(Address first, std::size_t bytes, const std::function<std::string()>& access) {
  Region* region = region_near(first);
  if (region && region->holds(first, bytes)) return *region;
  if (!region) fail("not device memory: " + access() + text(" the address %#zx", first));
  fail((region->is_freed ? "use after free: " : "out of bounds: ") + access() +
       text(" %zu bytes at ", bytes) + region->byte_text(first));
}

bool is_in_device_heap(Address address) { return address - device().heap < kHeapBytes; }

void* allocate(std::size_t bytes) {
  Device& own = device();
  if (bytes > settings().memory_bytes - own.bytes_allocated || slot_bytes(bytes) > kHeapBytes - own.heap_used)
    return nullptr;
  const Address begin = own.heap + own.heap_used + kGapBytes + kAllocationAlignment;
  own.heap_used += slot_bytes(bytes);
  own.bytes_allocated += bytes;
  own.add({begin, bytes});
  return reinterpret_cast<void*>(begin);
}

void release(void* pointer) {
  Region* region = region_near(address_of(pointer));
  if (!region || region->begin != address_of(pointer) || region->variable || region->is_freed)
    fail("cudaFree gets a pointer that is not a live allocation's");
  region->is_freed = true;
  region->histories = std::vector<History>();
  device().bytes_allocated -= region->bytes;
  madvise(static_cast<char*>(pointer) - kAllocationAlignment, region->bytes + kAllocationAlignment,
          MADV_DONTNEED);
}

void fail_on_leaks() {
  if (started_device && started_device->bytes_allocated > 0)
    fail(text("leak: %zu bytes of device memory are never freed", started_device->bytes_allocated));
}

OpenHeap::OpenHeap() { protect_heap(PROT_READ | PROT_WRITE); }
OpenHeap::~OpenHeap() { protect_heap(PROT_NONE); }

}  // namespace floe::emulator
