#pragma once
#include "cli/arguments.h"

namespace floe {

/// Carries out the request, reports a refusal, and gives the exit status.
[[nodiscard]] int run_request(const Request& request);

}  // namespace floe
