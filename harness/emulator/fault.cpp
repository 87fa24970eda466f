#include "harness/emulator/fault.h"

#include <unistd.h>

#include <csignal>
#include <cstdarg>
#include <cstdio>

#include "harness/emulator/memory.h"
#include "harness/emulator/threads.h"

namespace floe::emulator {
namespace {

constexpr int kFaultStatus = 70;

struct sigaction earlier_actions[NSIG];

std::string triple_text(uint3 place) { return text("(%u, %u, %u)", place.x, place.y, place.z); }

std::string kernel_name() {
  for (const Symbol& symbol : program_symbols())
    if (symbol.address == active.kernel) return symbol.name();
  return "a kernel";
}

void on_signal(int number, siginfo_t* cause, void*) {
  const Address address = address_of(cause->si_addr);
  if (number == SIGSEGV && is_in_device_heap(address)) fail("the host uses a pointer to device memory");
  if (number != SIGSEGV && active.thread)
    fail("out of bounds: a subscript is beyond its array's extent, in " +
         thread_text(active.thread->number, address + 1));
  // The instruction runs again, and meets whoever was here before, such as a sanitizer.
  sigaction(number, &earlier_actions[number], nullptr);
}

}  // namespace

std::string text(const char* format, ...) {
  char buffer[1024];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(buffer, sizeof buffer, format, arguments);
  va_end(arguments);
  return buffer;
}

void fail(const std::string& message) {
  active.thread = nullptr;
  const std::string place =
      active.kernel ? "in " + kernel_name() + ", block " + triple_text(coordinates.block) + ": " : "";
  std::fprintf(stderr, "emulator: error: %s%s\n", place.c_str(), message.c_str());
  std::fflush(nullptr);
  _exit(kFaultStatus);
}

std::string thread_text(int number, Address site) {
  const std::string line = site ? source_line(site) : "";
  return "thread " + triple_text(place_in(coordinates.block_shape, number)) +
         (line.empty() ? "" : " at " + line);
}

void catch_signals() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO;
  // A failed test of a subscript traps with SIGILL on x86, and with SIGTRAP on ARM.
  for (const int number : {SIGSEGV, SIGILL, SIGTRAP}) sigaction(number, &action, &earlier_actions[number]);
}

}  // namespace floe::emulator
