#pragma once
#include "recipes/session.h"

namespace floe {

/// Runs the session's recipe in a fresh Lua state. Any error that the recipe does not catch becomes a Refusal
/// at its line.
void run_recipe(Session& session);

}  // namespace floe
