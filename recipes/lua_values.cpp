#include "recipes/lua_values.h"

#include <algorithm>
#include <new>

namespace floe {
namespace {

/// Options may hold lists. No command takes anything deeper, and a table may contain itself.
constexpr int kDeepestTable = 2;
constexpr int kSlotsPerLevel = 4;

Value& handle_at(lua_State* lua, int index) {
  return *static_cast<Value*>(luaL_checkudata(lua, index, kHandleType));
}

std::vector<int> identity_of(const Value& handle) {
  if (const auto* loop = handle.as<LoopHandle>()) return loop->lineage;
  if (const auto* statement = handle.as<StatementHandle>()) return {statement->id};
  return {};
}

int release_handle(lua_State* lua) {
  // Emptied, not destroyed: another finaliser may still reach it.
  handle_at(lua, 1) = Value();
  return 0;
}

int compare_handles(lua_State* lua) {
  lua_pushboolean(lua, identity_of(read_value(lua, 1)) == identity_of(read_value(lua, 2)));
  return 1;
}

int order_handles(lua_State* lua) {
  lua_pushboolean(lua, identity_of(handle_at(lua, 1)) < identity_of(handle_at(lua, 2)));
  return 1;
}

int name_handle(lua_State* lua) {
  lua_getfield(lua, 1, "name");
  return 1;
}

int concatenate(lua_State* lua) {
  luaL_tolstring(lua, 1, nullptr);
  luaL_tolstring(lua, 2, nullptr);
  lua_concat(lua, 2);
  return 1;
}

Value read_nested(lua_State* lua, int index, int depth);

Table read_table(lua_State* lua, int index, int depth) {
  luaL_checkstack(lua, kSlotsPerLevel, nullptr);
  Table table;
  while (lua_rawgeti(lua, index, std::ssize(table.items) + 1) != LUA_TNIL) {
    table.items.push_back(read_nested(lua, lua_gettop(lua), depth + 1));
    lua_pop(lua, 1);
  }
  // The nil that ended the list starts the traversal.
  for (; lua_next(lua, index) != 0; lua_pop(lua, 1)) {
    const lua_Integer position = lua_isinteger(lua, -2) ? lua_tointeger(lua, -2) : 0;
    if (position >= 1 && position <= std::ssize(table.items)) continue;
    table.fields.push_back(
        {read_nested(lua, lua_gettop(lua) - 1, depth + 1), read_nested(lua, lua_gettop(lua), depth + 1)});
  }
  std::ranges::sort(table.fields, {}, [](const Entry& entry) {
    return std::pair(describe(entry.key), identity_of(entry.key));
  });
  return table;
}

Value read_nested(lua_State* lua, int index, int depth) {
  const int type = lua_type(lua, index);
  if (type == LUA_TNIL || type == LUA_TNONE) return {};
  if (type == LUA_TBOOLEAN) return lua_toboolean(lua, index) != 0;
  if (lua_isinteger(lua, index)) return std::int64_t{lua_tointeger(lua, index)};
  if (type == LUA_TNUMBER) return lua_tonumber(lua, index);
  if (type == LUA_TSTRING) return std::string(lua_tostring(lua, index), lua_rawlen(lua, index));
  if (type == LUA_TTABLE && depth < kDeepestTable) return read_table(lua, index, depth);
  if (luaL_testudata(lua, index, kHandleType)) return handle_at(lua, index);
  return Opaque{std::string("a ") + lua_typename(lua, type)};
}

void push_table(lua_State* lua, const Table& table) {
  lua_newtable(lua);
  lua_Integer position = 0;
  for (const Value& item : table.items) {
    push_value(lua, item);
    lua_rawseti(lua, -2, ++position);
  }
  for (const auto& [key, value] : table.fields) {
    push_value(lua, key);
    push_value(lua, value);
    lua_rawset(lua, -3);
  }
}

void push_handle(lua_State* lua, const Value& handle) {
  new (lua_newuserdatauv(lua, sizeof(Value), 0)) Value(handle);
  luaL_setmetatable(lua, kHandleType);
}

}  // namespace

void define_handles(lua_State* lua, lua_CFunction read_field) {
  const std::initializer_list<luaL_Reg> methods = {{"__index", read_field},     {"__gc", release_handle},
                                                   {"__eq", compare_handles},   {"__lt", order_handles},
                                                   {"__tostring", name_handle}, {"__concat", concatenate},
                                                   {nullptr, nullptr}};
  luaL_newmetatable(lua, kHandleType);
  luaL_setfuncs(lua, methods.begin(), 0);
  lua_pushstring(lua, kHandleType);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 1);
}

Value read_value(lua_State* lua, int index) { return read_nested(lua, lua_absindex(lua, index), 0); }

void push_value(lua_State* lua, const Value& value) {
  luaL_checkstack(lua, kSlotsPerLevel, nullptr);
  if (const auto* truth = value.as<bool>()) {
    lua_pushboolean(lua, *truth);
  } else if (const auto* integer = value.as<std::int64_t>()) {
    lua_pushinteger(lua, *integer);
  } else if (const auto* number = value.as<double>()) {
    lua_pushnumber(lua, *number);
  } else if (const auto* text = value.as<std::string>()) {
    lua_pushlstring(lua, text->data(), text->size());
  } else if (const auto* table = value.as<Table>()) {
    push_table(lua, *table);
  } else if (value.as<LoopHandle>() || value.as<StatementHandle>()) {
    push_handle(lua, value);
  } else {
    lua_pushnil(lua);
  }
}

}  // namespace floe
