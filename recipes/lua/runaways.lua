-- Floe stops an endless recipe from a hook, which Lua turns off in finalisers and, once the hook has raised
-- its error, in message handlers.

local raw_setmetatable = setmetatable

local function handle(handler, succeeded, ...)
  if succeeded then return true, ... end
  return false, (select(2, pcall(handler, (...))))
end

---`xpcall`, with the handler called after the stack has unwound.
---@param f function
---@param handler function
local function call_then_handle(f, handler, ...)
  return handle(handler, pcall(f, ...))
end

---`setmetatable`, without finalisers.
---@param t table
---@param metatable? table
local function set_metatable(t, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
    error("a recipe cannot have __gc metamethods", 0)
  end
  return raw_setmetatable(t, metatable)
end

return {xpcall = call_then_handle, setmetatable = set_metatable}
