// Values to and from Lua's stack.
#pragma once
#include <lua.hpp>

#include "recipes/value.h"

namespace floe {

/// The name of the handles' metatable.
inline constexpr const char* kHandleType = "handle";

/// Makes that metatable, with `read_field` as its `__index`.
void define_handles(lua_State* lua, lua_CFunction read_field);

/// Runs no Lua code: metatables are ignored.
[[nodiscard]] Value read_value(lua_State* lua, int index);
void push_value(lua_State* lua, const Value& value);

}  // namespace floe
