// swapcontext() makes a system call for each switch, so <ucontext.h> only starts a fibre. After that, the
// compiler's own setjmp and longjmp switch in a few instructions, and sanitizers do not intercept them.
#include "harness/emulator/fibre.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "harness/emulator/fault.h"

namespace floe::emulator {
namespace {

void* host_registers[5];

/// It may not share a function with __builtin_setjmp.
[[noreturn, gnu::noinline]] void jump_to(void** registers) { __builtin_longjmp(registers, 1); }

}  // namespace

[[gnu::noinline]] void Fibre::start(void (*entry)()) {
  void* stack =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) fail("no memory for a thread's stack");
  mprotect(stack, getpagesize(), PROT_NONE);
  stack_ = address_of(stack);
  // Stacks that all began at one offset in their pages would compete for the same sets of the cache.
  static std::size_t stagger = 0;
  stagger = (stagger + 320) % 4096;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = kStackBytes - stagger};
  makecontext(&context, entry, 0);
  setcontext(&context);
}

[[gnu::noinline]] void Fibre::resume(void (*entry)()) {
  if (__builtin_setjmp(host_registers)) return;
  if (!stack_) start(entry);
  jump_to(registers_);
}

[[gnu::noinline]] void Fibre::suspend() {
  if (!__builtin_setjmp(registers_)) jump_to(host_registers);
}

}  // namespace floe::emulator
