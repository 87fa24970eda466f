#pragma once
#include "recipes/session.h"

namespace floe {

/// What `handle.field` gives in a recipe. Refuses a stale handle and an unknown field.
[[nodiscard]] Value handle_field(const Session& session, const Value& handle, const std::string& field);

}  // namespace floe
