// A race is two accesses to one byte, not both reads or both atomic, that no barrier or launch puts in order.
// That does not depend on the order in which the threads happen to run here.
#include "harness/emulator/accesses.h"

#include "harness/emulator/fault.h"
#include "harness/emulator/memory.h"

namespace floe::emulator {
namespace {

const char* verb_of(Access access) {
  return access == Access::Read ? "reads" : access == Access::Atomic ? "atomically updates" : "writes";
}

template <Access access>
class AccessCheck {
 public:
  AccessCheck(Address address, std::size_t bytes, Address site)
      : thread_(*active.thread), address_(address), bytes_(bytes), site_(site), region_(find_region()) {}

  void run() const {
    if (address_ & (bytes_ - 1)) refuse("misaligned access");
    if (access != Access::Read && region_.space == Space::Constant) refuse("read-only memory");
    if (access == Access::CopyStart && region_.space != Space::Shared) refuse("not shared memory");
    for (History& history : region_.histories_of(address_, bytes_)) {
      if (access != Access::CopyEnd) check(history);
      record(history);
    }
    if (active.trace) count();
  }

 private:
  [[nodiscard]] std::string subject() const {
    return thread_text(thread_.number, site_) + " " + verb_of(access);
  }

  /// An instruction mostly stays with one array.
  [[nodiscard]] Region& find_region() const {
    static std::array<Region*, 1024> recent;
    Region*& guess = recent[site_ / 4 % recent.size()];
    if (!guess || !guess->holds(address_, bytes_)) [[unlikely]]
      guess = &region_of(address_, bytes_, [this] { return subject(); });
    return *guess;
  }

  [[noreturn, gnu::cold]] void refuse(const char* fault, const std::string& detail = "") const {
    fail(fault + (": " + subject()) + text(" %zu bytes at ", bytes_) + region_.byte_text(address_) + detail);
  }

  [[noreturn, gnu::cold]] void refuse_race(Stamp earlier, Access other) const {
    const bool is_near = earlier.time >= active.block_start;
    refuse(is_near ? "race" : "race between blocks",
           ", which " + thread_text(earlier.thread, active.kernel + earlier.site) +
               (is_near ? " " : " of another block ") + verb_of(other) +
               (is_near ? " with no barrier between" : ""));
  }

  [[nodiscard]] bool is_shared() const { return region_.space == Space::Shared; }

  [[nodiscard]] bool is_in_own_warp(Stamp stamp) const {
    return static_cast<int>(stamp.thread) / warpSize == thread_.number / warpSize;
  }

  /// Each block has shared memory of its own, and nothing orders its other accesses with another block's.
  [[nodiscard]] bool follows(Stamp earlier) const {
    if (earlier.time < active.block_start) return is_shared() || earlier.time < active.launch_start;
    return earlier.time < active.last_barrier || static_cast<int>(earlier.thread) == thread_.number ||
           (is_in_own_warp(earlier) && earlier.time < thread_.synced[earlier.thread % warpSize]);
  }

  void check(const History& history) const {
    const bool is_written = history.write.time >= (is_shared() ? active.block_start : 1);
    if (is_written && history.write.thread == Stamp::kInFlight)
      refuse("missing wait", ", where an asynchronous copy has not landed");
    if (!is_written && (access == Access::Read || access == Access::Atomic))
      refuse("uninitialised read", ", which nothing has written");
    if (!follows(history.write)) refuse_race(history.write, Access::Write);
    if (access != Access::Atomic && !follows(history.atomic)) refuse_race(history.atomic, Access::Atomic);
    if (access == Access::Read) return;
    for (const Stamp read : history.reads)
      if (!follows(read)) refuse_race(read, Access::Read);
  }

  /// An access replaces one that it follows. Of reads in no order two are kept, so that one is not the next
  /// writer's own, and from different warps if there are such.
  void record(History& history) const {
    const Stamp own = {active.now,
                       static_cast<unsigned>(access == Access::CopyStart ? Stamp::kInFlight : thread_.number),
                       static_cast<int>(site_ - active.kernel)};
    if (access == Access::Atomic) {
      if (follows(history.atomic)) history.atomic = own;
    } else if (access != Access::Read) {
      history.write = own;
    } else if (follows(history.reads[0])) {
      history.reads[0] = own;
    } else if (!is_in_own_warp(history.reads[0]) || follows(history.reads[1])) {
      history.reads[1] = own;
    }
  }

  void count() const {
    if (access == Access::Atomic) counts.atomics++;
    if (access == Access::Atomic || access == Access::CopyEnd || region_.space == Space::Constant) return;
    const Step global = access == Access::Read ? Step::GlobalLoad : Step::GlobalStore;
    active.trace->push_back(
        {site_, is_shared() ? Step::SharedAccess : global, static_cast<unsigned>(bytes_), address_});
  }

  const Thread& thread_;
  Address address_;
  std::size_t bytes_;
  Address site_;
  Region& region_;
};

}  // namespace

template <Access access>
void check_access(Address address, std::size_t bytes, Address site) {
  AccessCheck<access>(address, bytes, site).run();
}

template void check_access<Access::Read>(Address, std::size_t, Address);
template void check_access<Access::Write>(Address, std::size_t, Address);
template void check_access<Access::Atomic>(Address, std::size_t, Address);
template void check_access<Access::CopyStart>(Address, std::size_t, Address);
template void check_access<Access::CopyEnd>(Address, std::size_t, Address);

}  // namespace floe::emulator
