// What kernels call: CUDA's intrinsics, and the hooks that the compiler puts before each access
// (-fsanitize=thread) and into each basic block (-fsanitize-coverage=trace-pc).
#include <bit>
#include <cstring>

#include "harness/emulator/accesses.h"
#include "harness/emulator/fault.h"
#include "harness/emulator/include/cuda_pipeline.h"
#include "harness/emulator/threads.h"

#define FLOE_CALLER floe::emulator::address_of(__builtin_return_address(0))

namespace floe::emulator {
namespace {

/// The host's code in a .cu file has hooks too, and so have a thread's own variables.
bool is_watched(const void* pointer) {
  return active.thread && !active.thread->fibre.holds(address_of(pointer));
}

template <Access access>
void on_access(const void* pointer, std::size_t bytes, Address site) {
  if (is_watched(pointer)) check_access<access>(address_of(pointer), bytes, site);
}

/// A record that is less aligned than it is long moves in pieces.
template <Access access>
void on_range(const void* pointer, std::size_t bytes, Address site) {
  if (!is_watched(pointer)) return;
  const std::size_t piece = std::size_t{1} << std::countr_zero(address_of(pointer) | bytes | sizeof(int));
  for (std::size_t offset = 0; offset < bytes; offset += piece)
    check_access<access>(address_of(pointer) + offset, piece, site);
}

Thread& calling_thread() {
  if (!active.thread) fail("the host calls a function of the device");
  return *active.thread;
}

}  // namespace

std::uint64_t join_warp(Collective operation, unsigned mask, std::uint64_t value, int source) {
  Meeting& meeting = calling_thread().meeting = {operation, mask, value, source};
  wait_as(State::AtCollective, FLOE_CALLER);
  return meeting.result;
}

int own_lane() { return calling_thread().number % warpSize; }

void note_atomic(const void* cell, std::size_t bytes) {
  const Thread& thread = calling_thread();
  if (thread.fibre.holds(address_of(cell)))
    fail(thread_text(thread.number, FLOE_CALLER) + " atomically updates a local variable");
  check_access<Access::Atomic>(address_of(cell), bytes, FLOE_CALLER);
}

extern "C" {

#define FLOE_HOOKS(bytes)                                                                          \
  void __tsan_read##bytes(const void* from) { on_access<Access::Read>(from, bytes, FLOE_CALLER); } \
  void __tsan_write##bytes(const void* to) { on_access<Access::Write>(to, bytes, FLOE_CALLER); }
FLOE_HOOKS(1)
FLOE_HOOKS(2)
FLOE_HOOKS(4)
FLOE_HOOKS(8)
FLOE_HOOKS(16)

void __tsan_read_range(const void* from, std::size_t bytes) {
  on_range<Access::Read>(from, bytes, FLOE_CALLER);
}
void __tsan_write_range(const void* to, std::size_t bytes) {
  on_range<Access::Write>(to, bytes, FLOE_CALLER);
}

// Instrumented code calls these too, and they tell the emulator nothing.
void __tsan_init() {}
void __tsan_vptr_update(void**, void*) {}

/// The guard of a static variable in the host's code.
char __tsan_atomic8_load(const char* guard, int) { return __atomic_load_n(guard, __ATOMIC_ACQUIRE); }

void __sanitizer_cov_trace_pc() {
  if (active.trace) active.trace->push_back({FLOE_CALLER, Step::BasicBlock, 0, 0});
}
}

}  // namespace floe::emulator

using floe::emulator::Access;
using floe::emulator::address_of;
using floe::emulator::calling_thread;
using floe::emulator::check_access;

void __syncthreads() { wait_as(floe::emulator::State::AtBarrier, FLOE_CALLER); }

void __pipeline_memcpy_async(void* to, const void* from, size_t bytes) {
  auto& thread = calling_thread();
  if (bytes != 4 && bytes != 8 && bytes != 16)
    floe::emulator::fail("an asynchronous copy moves 4, 8 or 16 bytes");
  check_access<Access::Read>(address_of(from), bytes, FLOE_CALLER);
  check_access<Access::CopyStart>(address_of(to), bytes, FLOE_CALLER);
  thread.copies.push_back({to, bytes, thread.commits});
  std::memcpy(thread.copies.back().data.data(), from, bytes);
}

void __pipeline_commit() { calling_thread().commits++; }

void __pipeline_wait_prior(size_t prior) {
  auto& thread = calling_thread();
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() && copy->batch + prior < thread.commits; ++copy) {
    check_access<Access::CopyEnd>(address_of(copy->to), copy->bytes, FLOE_CALLER);
    std::memcpy(copy->to, copy->data.data(), copy->bytes);
  }
  thread.copies.erase(thread.copies.begin(), copy);
}
