#include <csignal>
#include <cstdio>

#include "cli/commands.h"

int main(int argc, char** argv) {
  // A reader that stops early, as `head` does, is a failed write and not a reason to die.
  std::signal(SIGPIPE, [](int) {});
  try {
    const auto parsed = floe::parse_arguments({argv + 1, argv + argc});
    const auto* request = std::get_if<floe::Request>(&parsed);
    return request ? floe::run_request(*request) : std::get<int>(parsed);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "floe: internal error: %s\n", error.what());
    return floe::kExitRefused;
  }
}
