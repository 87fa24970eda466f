// Ending the program with a report.
#pragma once
#include <string>

#include "harness/emulator/symbols.h"

namespace floe::emulator {

/// As printf. With <format>, every program that links the emulator would carry ten times the code.
[[nodiscard, gnu::format(printf, 1, 2)]] std::string text(const char* format, ...);

/// Prints one line, which names the kernel if one runs, and exits.
[[noreturn]] void fail(const std::string& message);

/// `thread (3, 0, 0) at out.cu:12`, for a thread of the running launch.
[[nodiscard]] std::string thread_text(int number, Address site);

/// Reports the host's accesses to device memory, and subscripts beyond a kernel's declared arrays.
void catch_signals();

}  // namespace floe::emulator
