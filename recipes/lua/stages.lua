-- Stages that share a loop, each as early as the ones before it allow.

---No stencil reaches further.
local LONGEST_LAG = 64

local function fuse_with_lag(earlier, later, lag)
  if lag > 0 then shift(later, lag) end
  return fuse(earlier, later)
end

---@return userdata joined
local function fuse_soonest(earlier, later)
  for lag = 0, LONGEST_LAG do
    local is_legal, joined = try(fuse_with_lag, earlier, later, lag)
    if is_legal then return joined end
  end
  local _, reason = try(fuse, earlier, later)
  error(("slide finds no lag that lets the stages share a loop; if one has fewer rows, scale() it first\n%s")
    :format(reason), 0)
end

---Fuses sibling loops, shifting each by just as much as the stages before it need. What passes between them
---then contracts to a few rows or planes.
---@param ... string|userdata|(string|userdata)[] The loops, in the order of the text, or a list of them.
---@return userdata joined
local function slide(...)
  local stages = type((...)) == "table" and (...) or {...}
  if #stages < 2 then error("slide needs at least two loops", 0) end
  local joined = stages[1]
  for k = 2, #stages do joined = fuse_soonest(joined, stages[k]) end
  return joined
end

return {slide = slide}
