-- The common layouts of a copy, as shorthand for the map that `datacopy` and `copy_to_shared` take.

---@class CopyOptions
---@field layout? string A one-to-one map from the array's subscripts to the copy's, in isl's notation.
---@field order? integer[] The array's dimensions, from 1, as the copy has them.
---@field transpose? boolean Reverses the dimensions.
---@field panel? [integer, integer] Cuts a dimension into panels of a width, each of them contiguous.
---@field pad? integer Unused elements after each row.
---@field name? string

---@param name string The command's.
---@param message string
local function refuse(name, message, ...)
  error(name .. ": " .. message:format(...), 0)
end

---@return boolean
local function is_between(value, least, greatest)
  return type(value) == "number" and value % 1 == 0 and least <= value and value <= greatest
end

---@param what string An array or one of its references.
---@return integer? rank Nil if the loop does not touch it.
local function rank_in(loop, what)
  local wanted = what:gsub("%s", "")
  for _, access in ipairs(accesses(loop)) do
    if access.array == wanted or access.text:gsub("%s", "") == wanted then return access.rank end
  end
end

---@return boolean
local function is_permutation(order, rank)
  if type(order) ~= "table" or #order ~= rank then return false end
  local seen = {}
  for position = 1, rank do
    if not is_between(order[position], 1, rank) or seen[order[position]] then return false end
    seen[order[position]] = true
  end
  return true
end

---@param name string
---@param options CopyOptions
---@return integer[]
local function dimension_order(name, options, rank)
  if options.order == nil then
    local order = {}
    for position = 1, rank do order[position] = options.transpose and rank + 1 - position or position end
    return order
  end
  if options.transpose then refuse(name, "give order or transpose, not both") end
  if not is_permutation(options.order, rank) then
    refuse(name, "order must list each of the dimensions 1 to %d once", rank)
  end
  return options.order
end

---With panel {2, 8}, [k, j] goes to [floor(j / 8), k, j mod 8].
---@param name string
---@param options CopyOptions
---@return string
local function layout_of(name, options, rank)
  local panel = options.panel
  if panel ~= nil and not (type(panel) == "table" and #panel == 2 and is_between(panel[1], 1, rank)
        and is_between(panel[2], 1, 1 << 20)) then
    refuse(name, "panel must be {dimension, width}, with a dimension from 1 to %d and a positive width",
      rank)
  end
  local from, to = {}, {}
  for position, dimension in ipairs(dimension_order(name, options, rank)) do
    from[position] = ("_%d"):format(position)
    if not panel or dimension ~= panel[1] then to[#to + 1] = ("_%d"):format(dimension) end
  end
  if panel then
    table.insert(to, 1, ("floor(_%d / %d)"):format(panel[1], panel[2]))
    table.insert(to, ("_%d mod %d"):format(panel[1], panel[2]))
  end
  return ("{ [%s] -> [%s] }"):format(table.concat(from, ", "), table.concat(to, ", "))
end

---@param name string
---@param command function
---@return fun(what: string, loop: string|userdata, options?: CopyOptions, ...): ...
local function with_shorthands(name, command)
  return function(what, loop, options, ...)
    local has_shorthand = type(options) == "table" and (options.order or options.transpose or options.panel)
    local is_loop = type(loop) == "string" or (type(loop) == "userdata" and #(loop.pieces or {}) > 0)
    local rank = has_shorthand and is_loop and type(what) == "string" and rank_in(loop, what)
    -- The command itself has the better message for whatever else is wrong.
    if not rank then return command(what, loop, options, ...) end
    if options.layout then refuse(name, "layout cannot be combined with order, transpose or panel") end
    local spelt_out = {layout = layout_of(name, options, rank)}
    for key, value in pairs(options) do spelt_out[key] = value end
    return command(what, loop, spelt_out, ...)
  end
end

return {datacopy = with_shorthands("datacopy", datacopy),
        copy_to_shared = with_shorthands("copy_to_shared", copy_to_shared)}
