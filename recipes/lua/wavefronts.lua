-- Vectors for sweeps that work in place, whose rows are recurrences.

local tile_in_time = time_tile

-- Two vectors of 8 doubles, or four of 4, hide most of the latency of a point's sum.
local MOST_LANES = 16
-- The negative ones are for loops that run in opposite directions.
local SKEWS = {1, -1, 2, -2, 3, -3, 4, -4}

---@class TimeTileOptions
---@field shape? "wavefront"|"diamond"|"overlapped"
---@field lanes? integer Rows of an in-place sweep that run side by side; 1 for none.

---Whether each iteration of the loop reads what an earlier one has stored to the grid.
---@param loop userdata
---@return boolean
local function is_recurrence(loop)
  for _, dependence in ipairs(dependences(loop)) do
    local distance = dependence.distances[loop.depth]
    local is_carried = distance and distance ~= 0
    if dependence.kind == "flow" and is_carried and not dependence.is_reduction then return true end
  end
  return false
end

---@param loop userdata
---@return boolean
local function can_be_vectorised(loop)
  local is_legal = false
  try(function()
    vectorize(loop)
    is_legal = true
    error("undo")
  end)
  return is_legal
end

---Each row starts a few points after the one above it, so that the points on a diagonal are independent.
---@param row userdata
---@param column userdata
---@param lanes integer
local function vectorize_diagonals(row, column, lanes)
  for _, factor in ipairs(SKEWS) do
    local is_legal = try(function()
      skew(column, {[row] = factor})
      vectorize(row)
      local widest = row.lanes
      vectorize(row, math.min(lanes, widest))
      if lanes > widest then unroll(row, lanes // widest) end
    end)
    if is_legal then return end
  end
end

---@param time userdata[] The time loop's pieces.
---@return userdata[] columns The innermost loops that are recurrences, each alone in a loop over rows.
local function recurrences_in(time)
  local found = {}
  for _, piece in ipairs(time) do
    for _, loop in ipairs(loops(piece)) do
      local row = loop.parent
      local is_plain_row = row.depth > piece.depth and row.lanes == 1 and row.unroll == 1
      local is_candidate = loop.is_innermost and is_plain_row
      if is_candidate and not is_parallel(loop) and is_recurrence(loop) and not can_be_vectorised(loop) then
        found[#found + 1] = loop
      end
    end
  end
  return found
end

---@param control userdata The outermost control loop.
---@param count integer The number of control loops.
---@return userdata[]
local function time_loops_under(control, count)
  local found = {}
  for _, piece in ipairs(control.pieces) do
    for _, loop in ipairs(loops(piece)) do
      if loop.depth == piece.depth + count then found[#found + 1] = loop end
    end
  end
  return found
end

---@param rows integer
---@return integer lanes The most that a tile of this many rows can fill.
local function lanes_within(rows)
  local lanes = MOST_LANES
  while lanes > rows do lanes = lanes // 2 end
  return lanes
end

---@param loop string|userdata
---@param sizes integer[]
---@param options? TimeTileOptions
---@return userdata ... The control loops.
local function tile_and_vectorize(loop, sizes, options, ...)
  local controls = table.pack(tile_in_time(loop, sizes, options, ...))
  local lanes = options and options.lanes or lanes_within(sizes[2])
  if lanes > 1 then
    for _, column in ipairs(recurrences_in(time_loops_under(controls[1], controls.n))) do
      vectorize_diagonals(column.parent, column, lanes)
    end
  end
  return table.unpack(controls)
end

return {time_tile = tile_and_vectorize}
