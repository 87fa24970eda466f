-- Lua seeds its hashes and its random numbers anew in each process, but a recipe must give the same code
-- every time.

local raw_next, raw_load, raw_seed = next, load, math.randomseed

function math.randomseed(seed, ...) -- luacheck: ignore 122
  return raw_seed(seed or 0, ...)
end
math.randomseed()
loadfile = nil

local RANKS = {number = 1, string = 2, boolean = 3, userdata = 4}
local UNORDERED = 5

---Numbers, strings, booleans and handles have an order. Tables and functions come last, by address.
---@return boolean
local function precedes(a, b)
  local rank, other_rank = RANKS[type(a)] or UNORDERED, RANKS[type(b)] or UNORDERED
  if rank ~= other_rank then return rank < other_rank end
  if rank == RANKS.boolean then return b and not a end
  if rank == UNORDERED then return ("%p"):format(a) < ("%p"):format(b) end
  return a < b
end

---@param value any
---@param caller string
local function require_table(value, caller)
  if type(value) ~= "table" then error(("%s needs a table, not %s"):format(caller, type(value)), 0) end
end

---`next`, in the order of the keys.
---@param t table
local function ordered_next(t, previous)
  require_table(t, "next")
  local least
  for key in raw_next, t do
    local is_later = previous == nil or precedes(previous, key)
    if is_later and (least == nil or precedes(key, least)) then least = key end
  end
  if least == nil then return nil end
  return least, rawget(t, least)
end

---`pairs`, in the order of the keys.
---@param t table
local function ordered_pairs(t)
  require_table(t, "pairs")
  local metatable = getmetatable(t)
  if type(metatable) == "table" and metatable.__pairs then return metatable.__pairs(t) end
  local keys, position = {}, 0
  for key in raw_next, t do keys[#keys + 1] = key end
  table.sort(keys, precedes)
  return function()
    repeat position = position + 1 until position > #keys or rawget(t, keys[position]) ~= nil
    return keys[position], rawget(t, keys[position])
  end, t, nil
end

---`load`, for text only: Lua does not verify bytecode.
local function load_text(chunk, name, _, ...)
  return raw_load(chunk, name, "t", ...)
end

return {next = ordered_next, pairs = ordered_pairs, load = load_text}
